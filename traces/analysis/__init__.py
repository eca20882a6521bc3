"""Draws conclusions from documents. Runs nothing and stores nothing."""
