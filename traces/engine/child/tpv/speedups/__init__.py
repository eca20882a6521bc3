"""The hooks that `--plain` leaves out. TPV still merges and matches; it is only spared from repeating itself."""
