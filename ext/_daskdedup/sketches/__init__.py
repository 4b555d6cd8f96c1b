"""Sets of shingles: their hashes, band keys, summaries and similarity."""
