"""Measures speed and memory. Run with `python -m benchmarks`."""
