"""Storage, the ledger of work and the REST API."""
