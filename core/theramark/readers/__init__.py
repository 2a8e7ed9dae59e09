"""Files to tables, and the matching of cell-line names between them."""
