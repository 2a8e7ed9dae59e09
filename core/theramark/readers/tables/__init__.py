"""A file's rows to one table of typed columns, with an account of what was left out."""
