"""Compares where jobs ran with where a config sends them, and adds up the figures."""
