"""A pass over the corpus: reading each partition, and applying the steps decided so far."""
