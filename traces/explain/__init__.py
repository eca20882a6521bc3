"""Explains why one job landed where it did, and what would change that."""
