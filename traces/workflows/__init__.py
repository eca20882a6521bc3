"""Joins sources, engine and analysis, without Django, so that commands and workers give equal answers."""
