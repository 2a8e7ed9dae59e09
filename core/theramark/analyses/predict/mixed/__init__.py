"""What `predict` does and shows with the mixed model."""
