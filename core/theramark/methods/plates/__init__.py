"""The quality of plates, from a table like `Panel.plates`."""
