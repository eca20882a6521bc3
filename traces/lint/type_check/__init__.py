"""The mistakes that `tpv lint` finds with mypy, read off the code with a table of Galaxy's and TPV's members."""
