"""A line through the one best feature."""
