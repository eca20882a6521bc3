"""Compares what tools ask for with what their jobs used, and suggests what they should ask for."""
