"""The code inside the sandbox. Nothing outside this package imports it."""
