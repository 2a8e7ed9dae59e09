"""The `compare` analysis: which model best predicts cell lines that it has not seen."""
