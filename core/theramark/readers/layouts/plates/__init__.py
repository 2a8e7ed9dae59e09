"""Plate readers' files, and the maps that say what their wells held."""
