"""Reads and writes corpus files at any fsspec URL, as streams of Arrow tables. It uses no Dask.

`read.reading.open_corpus` is where input starts, and `write.output.Output` is where output does.
"""
