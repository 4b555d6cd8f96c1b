"""Deduplication of Dask DataFrames: read, apply methods, write."""

from daskdedup.dataframe.methods import exact, lines, minhash, sentences
from daskdedup.dataframe.reading import read_jsonl, read_parquet
from daskdedup.dataframe.writing import write, write_index

__all__ = [
    "exact",
    "lines",
    "minhash",
    "read_jsonl",
    "read_parquet",
    "sentences",
    "write",
    "write_index",
]
