"""The `choose_lines` analysis: which cell lines to screen, before any response exists."""
