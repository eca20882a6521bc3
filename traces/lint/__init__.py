"""Finds mistakes in a config. Each module is one check, with its messages, and `lint.py` runs them."""
