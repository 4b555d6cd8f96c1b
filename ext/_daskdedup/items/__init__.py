"""Benchmark items: their tokens, the index of their runs, and the search for them in documents."""
