"""Runs of analyses: requested, computed and opened."""
