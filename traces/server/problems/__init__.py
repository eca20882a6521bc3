"""What needs attention on a site, and the alerts about it."""
