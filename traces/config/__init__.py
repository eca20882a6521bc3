"""Reads a merged config, its keys and its code, and edits its files."""
