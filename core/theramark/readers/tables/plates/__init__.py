"""The shapes in which the wells of plates stand among a file's rows."""
