"""The queue of background work, and the health of its workers."""
