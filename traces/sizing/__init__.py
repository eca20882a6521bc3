"""What jobs really used."""
