"""Whether a list of markers holds more of a gene set than chance would give."""
