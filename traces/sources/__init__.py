"""Turns what admins bring into documents, and runs none of it."""
