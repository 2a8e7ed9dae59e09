"""Matrices: cell lines along one side, and drugs or features along the other."""
