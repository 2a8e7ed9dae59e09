"""Saved panels, with their groups and long lists."""
