"""Which drugs a layer predicts, by which markers, and whether that is more than tissue."""
