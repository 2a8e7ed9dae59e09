"""Readings and statements, joined into one table of wells."""
