"""How alike a drug's pattern over cell lines is to those of other drugs and of knockouts."""
