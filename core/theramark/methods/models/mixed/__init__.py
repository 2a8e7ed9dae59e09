"""The mixed model: tissue, covariates, a dense part for each layer, and a few single markers."""
