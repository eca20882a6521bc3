"""Reviews of a change between two revisions."""
