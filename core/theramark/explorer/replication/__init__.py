"""One drug and feature in every screen that the reader may see."""
