"""Reads a step's benchmarks, on the client: from files, from a frame or from a list."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa
from xxhash import xxh3_128_hexdigest

from _daskdedup.hashing.digests import xxh128
from daskdedup.dataframe.file_sizes import configured_sizes
from daskdedup.engine import private
from daskdedup.errors import DataError
from daskdedup.files.read.options import ReadOptions
from daskdedup.files.read.other_files import OtherFiles
from daskdedup.files.storage.location import Location, StorageOptions
from daskdedup.inputs.benchmark_sources import BenchmarkSource
from daskdedup.inputs.columns import Column
from daskdedup.inputs.frames import frame_of
from daskdedup.inputs.row_text import RowText
from daskdedup.methods.core.benchmarks import COLUMN, Benchmark
from daskdedup.methods.core.documents import Documents
from daskdedup.text.arrow import InvalidTextError

MAX_BYTES = 2**31  # of text in all benchmarks: eight million questions, in a table of 9 GB


def read_benchmarks(
    sources: Mapping[str, BenchmarkSource],
    storage_options: StorageOptions = None,
    max_bytes: int = MAX_BYTES,
    reading: ReadOptions | None = None,
) -> tuple[tuple[Benchmark, ...], list[Location]]:
    """The benchmarks with their items, and the files and folders that they came from.

    Raises if they have more than `max_bytes` of text in all. `reading` has the options for files
    that have none of their own.
    """
    reader = _BenchmarkReader(storage_options, max_bytes, reading or ReadOptions())
    benchmarks = tuple(reader.read(name, source) for name, source in sources.items())
    if benchmarks:  # Arrow would keep as much memory again as the items take
        pa.default_memory_pool().release_unused()
    return benchmarks, reader.locations


class _BenchmarkReader:
    def __init__(
        self, storage_options: StorageOptions, max_bytes: int, reading: ReadOptions
    ) -> None:
        self._reading = reading
        self.locations: list[Location] = []
        self._storage_options, self._bytes, self._max_bytes = storage_options, 0, max_bytes

    def read(self, name: str, source: BenchmarkSource) -> Benchmark:
        batches: list[list[pa.LargeListArray]] = []
        try:
            origin, columns, tables = self._open(source)
            for table in tables:
                batches.append(self._texts(columns, table))
        except InvalidTextError as error:
            row = sum(len(batch[0]) for batch in batches) + error.row
            raise DataError(f"Benchmark {name!r}: item {row:,} is not UTF-8. Repair it.") from None
        except DataError as error:
            raise DataError(f"Benchmark {name!r}: {error}") from None
        texts = tuple(
            pa.chunked_array([batch[i] for batch in batches], COLUMN).combine_chunks()
            for i in range(len(columns))
        )
        digest = xxh3_128_hexdigest(b"".join(map(_digest, texts)))
        origin += f" ({', '.join(source.columns)})" if source.columns else ""
        return Benchmark(name, origin, digest, texts)

    def _texts(self, columns: list[Column], table: pa.Table) -> list[pa.LargeListArray]:
        documents = [RowText((column,)).documents(table) for column in columns]
        self._bytes += sum(each.texts.nbytes for each in documents)
        if self._bytes > self._max_bytes:
            raise DataError(
                f"With it the benchmarks have over {self._max_bytes:,} bytes of text, which is the "
                "limit. Divide them among several runs."
            )
        return list(map(_as_column, documents))

    def _open(self, source: BenchmarkSource) -> tuple[str, list[Column], Iterable[pa.Table]]:
        """Return a name for `source` to show the user, the columns of its items, and its tables."""
        data, names = source
        if not names:
            arrow = isinstance(data, pa.Array | pa.ChunkedArray)
            table = pa.table({"text": data}) if arrow else frame_of(list(data)).table(["text"])
            return "a list", _columns(["text"], table.schema), [table]
        if not isinstance(data, str | PathLike | list | tuple | Mapping):
            if private.is_dask_frame(data):
                self.locations += private.inputs.files_read_by(data)
                pipelines = private.expressions.pipelines_in(data)
                self.locations += (path for each in pipelines for path in each.sources)
            table = _table(data, names)
            return "a frame", _columns(names, table.schema), [table]
        corpus = OtherFiles.of(data).open(
            names, self._reading, self._storage_options, configured_sizes()
        )
        columns = _columns(names, corpus.schema)
        self.locations += corpus.sources
        read = list({column.path[0] for column in columns})
        tables = (batch.table for each in corpus.partitions for batch in each.read(read))
        return ", ".join(dict.fromkeys(map(str, corpus.sources))), columns, tables


def _as_column(documents: Documents) -> pa.LargeListArray:
    """The strings of documents that were read from one column, as a benchmark's `COLUMN`."""
    if documents.fields:
        [lists] = documents.fields
        offsets, (roles, texts, _) = lists.offsets, lists.values.flatten()
    else:
        offsets, texts = np.arange(len(documents) + 1), documents.texts
        roles = pa.repeat(pa.scalar("", texts.type), len(texts))
    strings = pa.StructArray.from_arrays([roles, texts], ["role", "text"])
    return pa.LargeListArray.from_arrays(offsets, strings)


def _digest(column: pa.LargeListArray) -> bytes:
    arrays = np.diff(column.offsets), *map(xxh128, column.flatten().flatten())
    return b"".join(each.tobytes() for each in arrays)


def _columns(names: Iterable[str], schema: pa.Schema) -> list[Column]:
    return [Column.find(name, schema, "its column") for name in names]


def _table(frame: Any, names: tuple[str, ...]) -> pa.Table:
    if private.is_dask_frame(frame):  # only the other columns' names are needed, for an error
        used = [c for c in frame.columns if any(f"{n}.".startswith(f"{c}.") for n in names)]
        frame = frame[used].compute().reindex(columns=frame.columns)
    return frame_of(frame).table(names)
