"""Actions that may cost someone their work or access, and so ask first."""
