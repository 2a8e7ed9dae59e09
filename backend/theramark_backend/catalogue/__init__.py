"""The public datasets that this installation holds, and fetching further ones for all users."""
