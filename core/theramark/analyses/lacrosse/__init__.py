"""Latent characteristics (LCs): groups of drugs, and the features that drive each group."""
