"""The Bayesian models, which learn all drugs together."""
