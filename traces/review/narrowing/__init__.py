"""Proves, without mapping it, that a change cannot touch a job. Whatever is in doubt is mapped."""
