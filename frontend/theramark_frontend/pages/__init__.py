"""Routes that draw pages. Pages change things through the REST API."""
