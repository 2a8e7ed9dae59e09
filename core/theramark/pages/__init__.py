"""A result as a reader sees it, with the sections and words that kinds share."""
