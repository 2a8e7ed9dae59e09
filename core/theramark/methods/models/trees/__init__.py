"""Models that split cell lines on a few features."""
