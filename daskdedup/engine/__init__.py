"""Runs the plans of methods as Dask graphs. It knows plans, and no method."""
