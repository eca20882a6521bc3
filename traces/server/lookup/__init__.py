"""One page for each tool, and the search that finds tools and all else."""
