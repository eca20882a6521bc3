"""Mistakes in a config: `lint` reads them off the merged config, `in_trace` off one job."""
