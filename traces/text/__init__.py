"""Formats amounts, jobs and entries in the same way for pages, the terminal and Markdown."""
