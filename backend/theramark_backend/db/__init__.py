"""The database: its connections and tables."""
