"""Runs TPV and templates in a confined child process."""
