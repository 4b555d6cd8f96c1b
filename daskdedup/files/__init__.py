"""Corpus files on any fsspec URL, streamed as Arrow tables. No Dask."""
