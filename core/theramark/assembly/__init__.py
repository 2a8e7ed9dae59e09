"""From files to a panel: matching names across readings and joining them."""
