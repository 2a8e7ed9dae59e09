"""Dose-response curves: summaries, fits, replicate agreement and a test between two curves."""
