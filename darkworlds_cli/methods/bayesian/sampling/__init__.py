"""Draw from one sky's posterior."""
