"""The form in which documents are stored, and the upgrades from earlier forms."""
