"""Everything that touches the private API of Dask. Only `peers` imports `distributed`."""
