"""The `mechanism` analysis: which reference drugs and knockouts a drug acts like."""
