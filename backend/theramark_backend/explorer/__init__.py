"""What the explorer's pages may read of a user's data."""
