"""What the drug, gene and pair pages share."""
