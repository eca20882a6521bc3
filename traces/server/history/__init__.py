"""The branch that a site follows, and its commits."""
