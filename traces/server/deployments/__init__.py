"""Which revision a site ran at which time."""
