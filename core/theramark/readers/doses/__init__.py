"""Raw dose-response files."""
