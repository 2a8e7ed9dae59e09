"""Theramark: which drugs a cell-line panel can predict, and by which markers."""
