"""An admin's repository, read on demand from a folder, an archive or a commit."""
