"""Files as Dask DataFrames, with every value and Arrow type as stored."""

from collections.abc import Iterable, Sequence

import dask.dataframe as dd

from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.dataframe.sources import FileSource
from daskdedup.files.corpus import Corpus
from daskdedup.files.location import StorageOptions, Url
from daskdedup.files.reading import open_corpus


def read_parquet(
    path: Url | Iterable[Url],
    *,
    columns: Sequence[str] | None = None,
    storage_options: StorageOptions = None,
) -> dd.DataFrame:
    """Read Parquet files, folders, globs or fsspec URLs.

    Rows come in the order of the arguments, then of the paths as plain strings.
    """
    return read_corpus(
        open_corpus(path, format="parquet", columns=columns, storage_options=storage_options)
    )


def read_jsonl(
    path: Url | Iterable[Url],
    *,
    columns: Sequence[str] | None = None,
    storage_options: StorageOptions = None,
) -> dd.DataFrame:
    """Read JSON Lines, plain or compressed, as `read_parquet` reads Parquet.

    The call reads the files once, to find every field and its type.
    """
    return read_corpus(
        open_corpus(path, format="jsonl", columns=columns, storage_options=storage_options)
    )


def read_corpus(corpus: Corpus) -> dd.DataFrame:
    return Pipeline(FileSource(corpus)).frame()
