"""Share links, and what else leaves the app as a file."""
