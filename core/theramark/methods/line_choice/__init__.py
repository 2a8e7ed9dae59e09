"""Which cell lines to screen: to span a reference, or to test a marker, and with what power."""
