"""Array mathematics. Matrices are cell lines by features."""
