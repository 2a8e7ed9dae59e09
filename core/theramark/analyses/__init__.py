"""The analysis kinds, and what they share."""
