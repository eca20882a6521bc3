"""Runs TPV down every path that a tool's jobs can take.

The job is left open. Where code asks something about it, the run goes on with one answer, and another run is queued
for the other.
"""
