"""Uploaded files, from a draft to a preview of the panel that they make."""
