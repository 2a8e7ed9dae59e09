"""The panel as a whole, in parts that are each light enough to open at once."""
