"""Follows a playbook as far as it takes to know which files reach the server. It runs no task."""
