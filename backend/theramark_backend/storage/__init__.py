"""Stored files, on a disk or in a bucket."""
