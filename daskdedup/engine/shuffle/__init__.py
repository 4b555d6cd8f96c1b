"""Moves rows from many tasks to many tasks, at a cost that is proportional to their bytes.

It is an external sort. A sender writes sorted blocks (`pages`) to a store (`scratch` or `folder`).
The tasks of `engine.graph.routing` divide the pages into ranges, and a receiver merges its range as
a stream. Dask's own shuffles would not do: they carry pandas frames, hash their keys, and need a
whole partition in memory.
"""
