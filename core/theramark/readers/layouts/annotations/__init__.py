"""Tables that describe cell lines, drugs, features or genes."""
