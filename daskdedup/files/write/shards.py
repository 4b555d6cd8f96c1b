"""Writes shards of even size in corpus order, whatever the input's files were.

Where to cut is known only when every task has counted what it keeps. So the tasks first spool their
rows to the staging folder. A second set of tasks reads them from there, and each writes a few
shards. A row's weight is what it counts towards a shard's size: 1, or its bytes.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from daskdedup.errors import OptionError
from daskdedup.files.batch import RECORD, Batch, Origin
from daskdedup.files.commit.staging import Staged, StagedFolder
from daskdedup.files.read.splits import shard_name
from daskdedup.files.write.conversion import Conversion
from daskdedup.files.write.writer import Writer

UNITS = {"b": 1} | {
    f"{prefix}{binary}b": base**power
    for power, prefix in enumerate("kmgt", 1)
    for binary, base in (("", 1000), ("i", 1024))
}


class ShardSize(NamedTuple):
    most: int
    in_bytes: bool

    @classmethod
    def of(cls, size: int | str) -> Self:
        """A number of rows, or a size with its unit."""
        if found := re.fullmatch(r"(\d+)|(\d+\.?\d*) ?([kmgt]i?b|b)", str(size).lower()):
            most = int(found[1] or float(found[2]) * UNITS[found[3]])
            if most:
                return cls(most, in_bytes=not found[1])
        raise OptionError(
            f"shard_size must be a number of rows, or a size such as 500MB, not {size!r}."
        )

    def weights(self, rows: pa.RecordBatch) -> NDArray[np.int64]:
        """The weight of each row. In bytes, a record that keeps its own bytes weighs just those."""
        columns = [rows[RECORD]] if RECORD in rows.schema.names else rows.columns
        return sum(map(_bytes, columns if self.in_bytes else ()), np.ones(len(rows), np.int64))


def _bytes(values: Any) -> Any:
    """About the bytes of each value. The result does not depend on the array's other values."""
    type = values.type
    if isinstance(type, pa.BaseExtensionType):
        return _bytes(values.storage)
    if pa.types.is_dictionary(type):
        return _bytes(values.dictionary_decode())
    if pa.types.is_struct(type):
        return sum(map(_bytes, values.flatten()), np.zeros(len(values), np.int64))
    if pa.types.is_map(type):
        return _bytes(values.cast(pa.list_(pa.struct([type.key_field, type.item_field]))))
    if hasattr(type, "value_field"):
        ends = pc.list_value_length(values).fill_null(0).to_numpy().cumsum()
        totals = np.append(0, _bytes(pc.list_flatten(values)).cumsum())
        return np.diff(totals[ends], prepend=0)
    if type in (pa.string_view(), pa.binary_view()):
        values = values.cast(pa.large_binary())
    if values.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return pc.binary_length(values).fill_null(0).to_numpy().astype(np.int64)
    fixed = (
        pa.types.is_primitive(type)
        or pa.types.is_decimal(type)
        or pa.types.is_fixed_size_binary(type)
    )
    return np.full(len(values), type.bit_width // 8 if fixed else 0)


class Spool:
    """A `RowWriter` of temporary Arrow streams. The name of each of its `files` is their series."""

    def __init__(
        self, folder: StagedFolder, conversion: Conversion, size: ShardSize, file_bytes: int
    ) -> None:
        self.files: list[Staged] = []
        self._folder, self._conversion, self._size = folder, conversion, size
        self._file, self._file_bytes = ExitStack(), file_bytes
        self._kind: tuple[str, pa.Schema] | None = None  # of the open file's rows
        self._weights: list[int] = []
        self._bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        with self._folder.explained():
            self._file.__exit__(*error)
        self.files[:] = (
            replace(file, weight=weight, empty=not weight)
            for file, weight in zip(self.files, self._weights, strict=False)
        )

    def write(self, batch: Batch) -> None:
        table, series = self._conversion.table(batch), batch.origin.series
        if self._kind and not len(table):
            return
        with self._folder.explained():
            if self._kind != (series, table.schema) or self._bytes >= self._file_bytes:
                self._start(series, table.schema)
            for rows in filter(len, table.to_batches()):
                self._writer.write_batch(rows)
                self._weights[-1] += int(self._size.weights(rows).sum())
                self._bytes += rows.nbytes

    def _start(self, series: str, schema: pa.Schema) -> None:
        self._file.close()
        self._kind, self._bytes = (series, schema), 0
        self._weights.append(0)
        stream = self._file.enter_context(self._folder.create(series, self.files))
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        writer = pa.ipc.new_stream(stream, schema, options=options)
        self._writer = self._file.enter_context(writer)


@dataclass(frozen=True)
class Shards:
    """The shards that one task writes, from the `spooled` files that hold their rows.

    A row's place is the total weight of the rows before it in its series.
    """

    folder: StagedFolder
    conversion: Conversion
    size: ShardSize
    origin: Origin
    spooled: Sequence[Staged]
    start: int  # the place of the first row in `spooled`
    names: Sequence[str]
    cuts: Sequence[int]  # the place at which each shard starts, and that at which the last one ends

    def write(self, advance: Callable[[float], None]) -> list[Staged]:
        """Stage the shards, and return their files. `advance` gets the share that is done."""
        place, cuts = self.start, self.cuts
        # The spool has dropped the columns that are not written.
        origin = replace(self.origin, path="", folder_columns=())
        with Writer(self.folder, self.conversion) as writer:
            for rows in self._rows():
                weights = self.size.weights(rows)
                shards = np.searchsorted(cuts, place + weights.cumsum() - weights, "right") - 1
                table = pa.Table.from_batches([rows])
                writer.write(Batch(table.slice(0, 0), replace(origin, name=self.names[0])))
                for shard, first, count in zip(
                    *np.unique(shards, True, return_counts=True), strict=True
                ):
                    if 0 <= shard < len(self.names):
                        named = replace(origin, name=self.names[shard])
                        writer.write(Batch(table.slice(first, count), named))
                if (place := place + int(weights.sum())) >= cuts[-1]:
                    break
                advance(max(place - cuts[0], 0) / (cuts[-1] - cuts[0]))
        advance(1.0)
        return writer.files

    def _rows(self) -> Iterator[pa.RecordBatch]:
        staging, options = self.folder.staging, pa.ipc.IpcReadOptions(use_threads=False)
        for file in self.spooled:
            with (
                self.folder.explained(),
                staging.fs.open((staging / file.key).path, "rb") as stream,
            ):
                reader = pa.ipc.open_stream(stream, options=options)
                yield from [pa.RecordBatch.from_pylist([], reader.schema)] if file.empty else reader


def shard_tasks(
    folder: StagedFolder,
    conversion: Conversion,
    size: ShardSize,
    origin: Origin,
    spooled: Sequence[Staged],
) -> Iterator[Shards]:
    """The tasks that cut one series into as few shards as the size allows."""
    *starts, total = accumulate((file.weight for file in spooled), initial=0)
    count = max(-(-total // size.most), 1)
    for first in range(0, count, step := max(count // len(spooled), 1)):
        shards = range(first, min(first + step, count))
        cuts = [-(-total * shard // count) for shard in (*shards, shards.stop)]
        low = bisect_right(starts, cuts[0]) - 1
        files = spooled[low : max(bisect_left(starts, cuts[-1]), low + 1)]
        names = [shard_name(origin.series, shard, count) for shard in shards]
        yield Shards(folder, conversion, size, origin, files, starts[low], names, cuts)
