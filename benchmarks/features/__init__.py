"""Times every feature through the browser, REST, the command line and Python."""
