"""Partial least squares, one drug at a time."""
