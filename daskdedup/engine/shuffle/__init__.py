"""Moves rows from many tasks to many, at a cost that follows their bytes.

It is an external sort. A sender writes sorted blocks (`pages`) to a store (`stores`), a tree of
tasks divides them into ranges (`routing`), and a receiver merges its range as a stream. Dask's own
shuffles carry pandas frames, hash their keys, and need a whole partition at once.
"""
