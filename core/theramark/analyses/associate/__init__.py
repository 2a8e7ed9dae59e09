"""The `associate` analysis: every feature against every drug."""
