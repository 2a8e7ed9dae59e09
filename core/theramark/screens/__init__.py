"""Other screens of the same cell lines: a reference's drugs, and layers of drugs or knockouts."""
