"""They listen to the events of `child.tpv`, and keep what a decision or a trace says."""
