"""The penalised models: ridge, lasso and elastic net, for one drug or for groups of drugs."""
