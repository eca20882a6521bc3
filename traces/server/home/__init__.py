"""A site as a whole: its home page, its settings, clean-up and erasure."""
