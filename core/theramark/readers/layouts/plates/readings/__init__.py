"""Plate readers' files, to the reading of each well."""
