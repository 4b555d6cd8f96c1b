"""The files that a frame reads through Dask's own readers, so that no output replaces them."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import dask.dataframe as dd
from dask.dataframe.dask_expr import _expr as ex
from dask.dataframe.dask_expr.io.io import FromGraph, FromMap
from dask.dataframe.dask_expr.io.parquet import ReadParquet
from dask.delayed import Delayed
from dask.task_spec import DataNode, Task
from fsspec.core import OpenFile
from fsspec.implementations.dirfs import DirFileSystem

from daskdedup.engine.private.expressions import walk
from daskdedup.engine.private.overwriting import Inputs, Reads
from daskdedup.files.formats import FileType
from daskdedup.files.storage.location import Location, locate, one_per_folder


def files_read_by(frame: dd.DataFrame) -> Iterator[Location]:
    """Yield the files and folders that `frame` reads, as far as its expression shows them.

    They are the paths given to Dask's own readers, and the data files among the arguments of
    `from_map` and of delayed tasks.
    """
    for expr in walk(frame.expr):
        if isinstance(expr, ReadParquet) and not isinstance(expr, Reads):
            urls = expr.path if isinstance(expr.path, list | tuple) else [expr.path]
            yield from (named := [locate(url, expr.storage_options) for url in urls])
            found = expr._dataset_info.get("all_files") or expr._dataset_info["ds"].files
            fs = expr._dataset_info.get("fs")  # under dir::, the paths are relative to its folder
            root = Location(fs, "") if isinstance(fs, DirFileSystem) else named[0]
            files = (replace(root, path=getattr(file, "path", file)) for file in found)
            yield from one_per_folder(file.resolve() for file in files)
        elif isinstance(expr, FromMap | ex.DelayedsExpr):
            yield from _files_among(expr.operands)
        elif isinstance(expr, FromGraph):  # what `dask.optimize` leaves of one of our frames
            for node in expr.operand("layer").values():
                if isinstance(node, DataNode) and isinstance(node.value, Inputs):
                    yield from node.value.sources


def _files_among(value: Any) -> Iterator[Location]:
    if isinstance(value, OpenFile):
        yield Location(value.fs, value.path)
    elif isinstance(value, str | os.PathLike):
        if FileType.of(os.fspath(value)[-100:]).formats and os.path.isfile(value):
            yield locate(value)
    elif isinstance(value, Delayed):
        yield from _files_among(list(value.dask.values()))
    elif isinstance(value, Task | list | tuple):
        for each in value.args if isinstance(value, Task) else value:
            yield from _files_among(each)
