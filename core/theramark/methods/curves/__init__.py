"""Dose-response curves: their fits, their summaries and their replicates."""
