"""Collects tasks into a Dask graph, and gives each a key that serves as its cache key."""
