"""Reads an index: the keys of an earlier corpus in sorted files, and data on each document.

docs/index-format.md describes the files. An index of version 1 or of datatrove's has only keys,
and its files are read by range. A file of a later version is read whole, and compared with its
checksum.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_128_hexdigest

from _daskdedup.keys.sorted_keys import look_up
from daskdedup.errors import DataError, OptionError
from daskdedup.files.concurrency import concurrently
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import Location
from daskdedup.methods.core.documents import ROW_BITS, Rows
from daskdedup.methods.core.indexed import Indexed
from daskdedup.methods.core.method import Method
from daskdedup.methods.core.references import INDEXED, unnamed
from daskdedup.stored import layouts, records
from daskdedup.stored.manifest import MANIFEST, IndexPart, Manifest
from daskdedup.stored.records import RecordField, RecordFile, RecordLayout
from daskdedup.stored.settings import (
    TextSettings,
    require_same_settings,
)

KEYS = "index/"  # the sub-folder that datatrove's steps take as their `index_folder`
HOLDERS, DOCUMENTS = "holders/", "documents/"

# A smaller index is read whole when it is opened, so that damage shows early.
VERIFIED_BYTES = 2**28


@dataclass(frozen=True)
class Index:
    """An index that has been opened for reading. It pickles to about 200 bytes for each file."""

    location: Location
    layout: RecordLayout
    parts: tuple[IndexPart, ...]
    first: int = INDEXED  # added to a document's stored number, it gives its number in a job
    digest: str | None = None  # of the corpus, which only a manifest knows
    id_type: str | None = None
    after: tuple[str, ...] = ()  # as in the manifest
    # Without a manifest nothing shows a change, so this keeps each opening apart in tokens.
    nonce: str = ""

    @classmethod
    def open(
        cls,
        location: Location,
        method: Method,
        text: TextSettings = TextSettings(),  # noqa: B008
        trusted: bool = False,
        first: int = INDEXED,
        verified_bytes: int = VERIFIED_BYTES,
    ) -> Self:
        """Open the index at `location`. Raises if it is damaged, or was made with other settings.

        Its keys must be comparable with those that `method` makes of texts put together as in
        `text`. `trusted` is the option `trust_index`. `first` is added to the numbers of its
        documents. An index of less than `verified_bytes` is read whole, so that any damage shows at
        once.
        """
        layout = layout_of(indexed := indexed_of(method))
        sizes = records.list_sizes(location)
        if not sizes:
            raise DataError(f"There is no index at {location}. Check the path.")
        if MANIFEST not in sizes:
            parts = _datatrove_parts(location, sizes, method, trusted)
            index = cls(location, layout, parts, first, nonce=uuid4().hex)
        else:
            manifest = Manifest.read(location)
            require_same_settings(location, manifest, method, text, trusted)
            described = manifest.digest, manifest.id_type, manifest.after
            index = cls(location, layout, manifest.files, first, *described)
            _require_all_files(location, manifest, sizes, indexed)
        for part in index._keys():
            index._records(part)  # fails unless it holds whole records
        if sum(part.size for part in index.parts) < verified_bytes and MANIFEST in sizes:
            concurrently(index._require_intact, index.parts, threads=4)
        return index

    @property
    def end(self) -> int:
        """A document number above all of this index's, at which a job's next index can start."""
        return (max(self.by_partition(), default=self.first >> ROW_BITS) + 1) << ROW_BITS

    def holders(self, bucket: int, hashes: Rows) -> Rows:
        """For each of the sorted `hashes`, the first indexed document with that key, or else 0.

        An index that stores only keys gives `UNNAMED` in place of the document's number.
        """
        found = np.zeros(len(hashes), np.uint64)
        parts = {part.name: part for part in self.parts}
        for part in self._keys() if len(hashes) else ():
            if part.bucket != bucket or part.first > hashes[-1, 0] or part.last < hashes[0, 0]:
                continue
            if part.checksum is None:
                found |= unnamed(records.contains([self._records(part)], hashes))
                continue
            rows = look_up(self.layout.decode(self._read(part)), hashes, self.layout.columns)
            if len(hits := np.flatnonzero(rows >= 0)):
                holders = self._table(parts[holders_name(part.name)], ["document"])["document"]
                found[hits] = holders.to_numpy()[rows[hits]] + np.uint64(self.first)
        return found

    def by_partition(self) -> dict[int, Self]:
        """Split the index's files of documents by partition, into a smaller `Index` for each."""
        parts = defaultdict(list)
        for part in self.parts:
            if part.name.startswith(DOCUMENTS):
                parts[(self.first + part.first) >> ROW_BITS].append(part)
        return {number: replace(self, parts=tuple(each)) for number, each in parts.items()}

    def documents(self, column: str, wanted: Rows) -> Iterator[tuple[Rows, pa.ChunkedArray]]:
        """Yield the documents' numbers and their stored `column`, file by file.

        Only the files that may hold one of the `wanted` documents are read.
        """
        for part in self.parts:
            if ((wanted >= self.first + part.first) & (wanted <= self.first + part.last)).any():
                table = self._table(part, ["document", column])
                yield table["document"].to_numpy() + np.uint64(self.first), table[column]

    def _keys(self) -> Iterator[IndexPart]:
        return (part for part in self.parts if not part.name.startswith((HOLDERS, DOCUMENTS)))

    def _records(self, part: IndexPart) -> RecordFile:
        return RecordFile(self.location / part.name, self.layout, part.size)

    def _require_intact(self, part: IndexPart) -> None:
        if part.checksum is not None:
            self._read(part)
            return
        hashes = self._records(part).read()[:, 0]  # which checks their order
        if len(hashes) and (hashes[0], hashes[-1]) != (part.first, part.last):
            raise self._damaged(part)

    def _read(self, part: IndexPart) -> bytes:
        file = self.location / part.name
        with explained(DataError, f"Cannot read {file}"):
            data: bytes = file.fs.cat_file(file.path)
        if xxh3_128_hexdigest(data) != part.checksum:
            raise self._damaged(part)
        return data

    def _table(self, part: IndexPart, columns: list[str]) -> pa.Table:
        return pq.ParquetFile(pa.BufferReader(self._read(part))).read(columns, use_threads=False)

    def _damaged(self, part: IndexPart) -> DataError:
        return DataError(f"{self.location / part.name} is damaged. Restore it, or make it again.")


def holders_name(keys: str) -> str:
    return f"{HOLDERS}{keys.removeprefix(KEYS)}.holders"


def _require_all_files(
    location: Location, manifest: Manifest, sizes: dict[str, int], indexed: Indexed
) -> None:
    for part in manifest.files:
        if (size := sizes.get(part.name)) != part.size:
            state = "is missing" if size is None else f"has {size:,} of {part.size:,} bytes"
            raise DataError(f"{location / part.name} {state}. Restore it, or make it again.")
    # Version 1 has no checksum, but it has a file for each bucket, in that bucket's folder.
    if manifest.format_version == 1:
        folders = {(part.bucket, part.name.rpartition("part-")[0]) for part in manifest.files}
        names = (indexed.file.format(bucket=b, name="part-") for b in range(indexed.layout.buckets))
        if folders != {(b, KEYS + n.rpartition("part-")[0]) for b, n in enumerate(names)}:
            raise DataError(f"{location / MANIFEST} is damaged. Restore it, or make it again.")


def indexed_of(method: Method) -> Indexed:
    assert method.indexed, f"{method.name} supports an index, so it must have `indexed`."
    return method.indexed


def layout_of(indexed: Indexed) -> RecordLayout:
    return RecordLayout((RecordField("hash", indexed.hash_bits, indexed.layout.hash_columns),))


def _datatrove_parts(
    location: Location, sizes: dict[str, int], method: Method, trusted: bool
) -> tuple[IndexPart, ...]:
    """The files of an index that datatrove wrote, which has no manifest.

    `sizes` has the size of each file in `location`, by name. Raises unless they suit `method`, and
    the user has `trusted` the index with `trust_index`.
    """
    parts, indexed = [], indexed_of(method)
    for name, size in sizes.items() if indexed.datatrove_file else ():
        if match := re.fullmatch(indexed.datatrove_file or "", name):
            parts.append(IndexPart(name, int(match.groupdict().get("bucket", 0)), size))
    if not parts:
        raise DataError(
            f"{location} is not an index for {method.name}: it has neither {MANIFEST} nor "
            "datatrove's index files. Check the path."
        )
    if indexed.summaries:
        raise OptionError(
            f"The index {location} is datatrove's, and holds nothing by which to check a match. "
            "Pass --preset datatrove --trust-index (preset='datatrove', trust_index=True)."
        )
    if not trusted:
        raise OptionError(
            f"The index {location} has no {MANIFEST}, so its settings cannot be checked. If they "
            "are the same, and its corpus is another, pass --trust-index (trust_index=True)."
        )
    if (buckets := {part.bucket for part in parts}) != set(range(indexed.layout.buckets)):
        raise OptionError(
            f"The index {location} has files for {len(buckets)} buckets, up to "
            f"{layouts.bucket_name(max(buckets))}, but num_buckets is {indexed.layout.buckets}. "
            "It is incomplete, or was made with other settings."
        )
    return tuple(parts)
