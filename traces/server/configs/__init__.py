"""Revisions and drafts of a site's config, and the pages that browse them."""
