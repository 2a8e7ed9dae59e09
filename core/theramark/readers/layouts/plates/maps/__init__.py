"""Plate maps, to statements of what wells held."""
