"""Finds private text, which is secrets and people, and hides it."""
