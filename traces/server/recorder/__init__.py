"""What the recorder in a site's Galaxy sends."""
