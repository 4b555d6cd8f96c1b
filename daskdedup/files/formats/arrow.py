"""Arrow IPC: the file format, also called Feather, and the streams that `datasets` saves."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import IO, Any, Self

import pyarrow as pa

from daskdedup.errors import DataError
from daskdedup.files.batch import Batch, Origin, Piece, joined, row_place
from daskdedup.files.formats.base import Format, Layout, Span
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.formats.parquet_types import writer_schema
from daskdedup.files.storage.file import File
from daskdedup.files.tables import cast_table, map_leaves
from daskdedup.files.validation import first_invalid

MAGIC = b"ARROW1"
CONTINUATION = b"\xff\xff\xff\xff"
ROW_BYTES = 512  # a guess. To count the rows, one would have to visit every record batch
WRITTEN_ROWS = 1_000  # in a record batch, all of which a reader must unpack to get at one row


@dataclass(frozen=True)
class ArrowIpc(Format):
    layout: str | None = None  # "file" or "stream", for a file that was read

    name = "arrow"
    title = "Arrow"
    suffixes = (".arrow", ".feather", ".ipc", ".arrows")
    codecs = ("lz4", "zstd")

    def recognises(self, head: bytes) -> bool:
        return head.startswith((MAGIC, CONTINUATION))

    def configured(self, file: File, options: TextOptions) -> Self:
        return replace(self, layout="file" if file.fetch(0, len(MAGIC)) == MAGIC else "stream")

    def inspect(self, file: File) -> Layout:
        """Only the file format says where its batches start, so a stream cannot be split."""
        with file.open() as stream:
            reader = self._open(stream)
            schema, count = reader.schema, getattr(reader, "num_record_batches", 1)
        whole = Span(0, count, file.size // ROW_BYTES + 1, file.size)
        cuts = range(0, count or 1, count * file.sizes.span_bytes // file.size + 1)
        return Layout([whole.part(*each) for each in pairwise([*cuts, count])], schema)

    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        in_order = self.layout == "stream"
        with file.decompressed() if in_order else file.unchanged() as stream:
            reader = self._open(stream)
            origin, first = replace(origin, schema=reader.schema), 0
            names = [name for name in reader.schema.names if name in schema.names]
            if not in_order:
                fields = list(map(reader.schema.get_field_index, names))
                batches = self._open(stream, included_fields=fields or [0])
                reader = map(batches.get_batch, range(span.start, span.stop))
            place = partial(_place, span.start)
            for table in joined(_validated(file, reader, names, place), file.sizes):
                yield Batch(table, origin, partial(place, first))
                first += len(table)
            if not first:
                yield Batch(origin.schema.empty_table(), origin)  # type: ignore[union-attr]

    def sink(self, stream: IO[bytes], origin: Origin) -> "ArrowSink":
        return ArrowSink(self, stream, origin)

    def _open(self, stream: Any, **options: Any) -> Any:
        open = pa.ipc.open_file if self.layout == "file" else pa.ipc.open_stream
        return open(stream, options=pa.ipc.IpcReadOptions(use_threads=False, **options))


def _place(batch: int, first: int, row: int) -> str:
    return row_place(first, row) + (f" from record batch {batch + 1:,} on" if batch else "")


def _validated(
    file: File, batches: Iterable[Any], names: list[str], place: Callable[[int, int], str]
) -> Iterator[Piece]:
    """The columns `names` of each record batch, once they have been validated.

    Arrow's reader validates neither offsets nor UTF-8, and its kernels trust both.
    """
    first = 0
    for batch in batches:
        batch = batch.select(names)
        for name, column in zip(names, batch.columns, strict=True):
            try:
                column.validate(full=True)
            except pa.ArrowInvalid as error:
                if "UTF8" not in str(error) or not (invalid := first_invalid(column)):
                    raise
                raise DataError(
                    f"{file}, {place(first, invalid.row)}: {invalid.cause} in column {name!r}. "
                    "Repair the file, or leave it or that column out."
                ) from None
        yield Piece.of(batch)
        first += len(batch)


class ArrowSink:
    def __init__(self, format: ArrowIpc, stream: IO[bytes], origin: Origin) -> None:
        self._format, self._stream, self._origin = format, stream, origin
        self._writer: Any = None

    def write(self, table: pa.Table) -> None:
        self._writer = self._writer or self._start(table.schema)
        self._writer.write_table(cast_table(table, self._schema), WRITTEN_ROWS)

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _start(self, schema: pa.Schema) -> Any:
        origin, layout = self._origin, self._format.layout
        # The file format allows one dictionary a column. Rows from several sources may have more.
        if layout is None or (layout == "file" and not origin.path):
            schema = pa.schema(f.with_type(map_leaves(f.type, _looked_up)) for f in schema)
        self._schema, _ = writer_schema(schema, origin.schema, dict(origin.rename))
        codec = origin.codec if origin.codec in self._format.codecs else None
        options = pa.ipc.IpcWriteOptions(compression=codec, use_threads=False)
        start = pa.ipc.new_stream if layout == "stream" else pa.ipc.new_file
        return start(self._stream, self._schema, options=options)


def _looked_up(type: pa.DataType) -> pa.DataType:
    """The type of a dictionary's values, or any other type as it is."""
    return type.value_type if pa.types.is_dictionary(type) else type
