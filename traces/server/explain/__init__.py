"""Traces of single jobs, and access checks."""
