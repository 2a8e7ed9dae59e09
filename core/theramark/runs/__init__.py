"""What every kind of analysis shares: its definition, its execution and its result."""
