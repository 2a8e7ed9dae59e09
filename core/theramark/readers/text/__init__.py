"""What a heading, title or cell says. Nothing here knows about files or tables."""
