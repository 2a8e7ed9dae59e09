"""Synergy of two drugs: observed less expected inhibition, for many blocks at once."""
