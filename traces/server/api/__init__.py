"""What the API resources of all features share."""
