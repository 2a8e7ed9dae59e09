"""Fitted models that outlive their run: as tables, as a file, and on other cell lines."""
