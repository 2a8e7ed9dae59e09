"""The least of a run's inputs from which it gives the same tables. A bundle holds just this."""
