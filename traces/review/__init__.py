"""Two configs: what changed, which jobs would show it, and what it does to them."""
