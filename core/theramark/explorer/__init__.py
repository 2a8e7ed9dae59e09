"""Pages that answer a question about a panel at once, without a run."""
