"""Tests of one feature against one drug, for many pairs at once. Positive means more sensitive."""
