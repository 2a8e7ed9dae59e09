"""The ledger of work, its queue and limits, and upkeep."""
