"""Public datasets: where they are published, under which terms, and how to download them."""
