"""Stand-ins for what config code touches of Galaxy. The real one takes 1.6 GB and over ten seconds to import."""
