"""Files as Dask DataFrames, with every value and Arrow type as stored."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import dask.dataframe as dd

from daskdedup.dataframe.file_sizes import configured_sizes
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.storage.location import StorageOptions, Url
from daskdedup.inputs.sources import FileSource
from daskdedup.keywords import keywords


@keywords(TextOptions)
def read(
    path: Url | Iterable[Url],
    *,
    format: str | None = None,
    columns: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    storage_options: StorageOptions = None,
    **options: Any,
) -> dd.DataFrame:
    """Read the files, folders, globs or fsspec URLs in `path` as a lazy Dask DataFrame.

    Rows come in the order of the entries of `path`, and within each by the files' paths as plain
    strings. `format` gives the format of files whose names do not tell it, and a file of any other
    format is then an error. With "text", each file is one document. `rename` gives columns other
    names, in the files that have them, and `columns` reads only some, by their new names.
    `storage_options` go to fsspec. The other keywords, such as `encoding` and `separator`, say how
    CSV and text files are read.
    """
    corpus = open_corpus(
        path,
        format=format,
        columns=columns,
        rename=rename,
        options=TextOptions(**options),
        storage_options=storage_options,
        unreadable="advise",
        sizes=configured_sizes(),
    )
    return Pipeline(FileSource(corpus)).frame()


def read_parquet(
    path: Url | Iterable[Url],
    *,
    columns: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    storage_options: StorageOptions = None,
) -> dd.DataFrame:
    """Read the Parquet files, folders, globs or fsspec URLs in `path`.

    `columns`, `rename` and `storage_options` are as in `read`.
    """
    return read(
        path, format="parquet", columns=columns, rename=rename, storage_options=storage_options
    )


def read_jsonl(
    path: Url | Iterable[Url],
    *,
    columns: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    storage_options: StorageOptions = None,
) -> dd.DataFrame:
    """Read the JSON Lines in `path`, plain or compressed, as `read_parquet` reads Parquet.

    The call reads the files once, to find every field and its type. `columns`, `rename` and
    `storage_options` are as in `read`.
    """
    return read(
        path, format="jsonl", columns=columns, rename=rename, storage_options=storage_options
    )
