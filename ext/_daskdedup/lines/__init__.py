"""Finding and cutting frequent lines."""
