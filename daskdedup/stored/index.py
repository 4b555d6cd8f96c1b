"""An index: the keys of an earlier corpus, in sorted files that are read by range."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from _daskdedup.keys.rows import run_starts
from daskdedup.errors import DataError, OptionError
from daskdedup.files.location import Location, StorageOptions, Url, locate
from daskdedup.files.staging import Staged, StagedFolder
from daskdedup.methods.documents import Mask, Rows
from daskdedup.methods.indexed import Indexed
from daskdedup.stored import layouts, records
from daskdedup.stored.manifest import MANIFEST, Manifest, Part
from daskdedup.stored.records import Field, Layout, RecordFile

KEYS = "index"  # the sub-folder, which datatrove's steps take as their `index_folder`


@dataclass(frozen=True)
class Index:
    """It pickles to about a hundred bytes for each of its files."""

    location: Location
    layout: Layout
    parts: tuple[Part, ...]
    digest: str | None = None  # of the corpus, which only a manifest knows

    @classmethod
    def open(cls, url: Url | Location, method: Indexed) -> Self:
        """Check that the index is whole and fits `method`."""
        location, layout = locate(url, method.storage_options), _layout(method)
        sizes = records.list_sizes(location)
        if not sizes:
            raise DataError(f"There is no index at {location}. Check the path.")
        if MANIFEST not in sizes:
            index = cls(location, layout, _datatrove_parts(location, sizes, method))
            for part in index.parts:
                index._file(part)  # fails unless it holds whole records
            return index
        manifest = Manifest.read(location)
        if differences := manifest.differences(method):
            raise OptionError(
                f"The index {location} was made with {'; '.join(differences)}. "
                "Use its settings, or make it again."
            )
        for part in manifest.files:
            if (size := sizes.get(part.name)) != part.size:
                state = "is missing" if size is None else f"has {size:,} of {part.size:,} bytes"
                raise DataError(f"{location / part.name} {state}. Restore it, or make it again.")
        return cls(location, layout, tuple(manifest.files), manifest.digest)

    def contains(self, bucket: int, hashes: Rows) -> Mask:
        """Mark the sorted `hashes` that the index has. Only their range is read."""
        files = [
            self._file(part)
            for part in (self.parts if len(hashes) else ())
            if part.bucket == bucket and part.first <= hashes[-1, 0] and hashes[0, 0] <= part.last
        ]
        return records.contains(files, hashes)

    def _file(self, part: Part) -> RecordFile:
        return RecordFile(self.location / part.name, self.layout, part.size)


class Entry(NamedTuple):
    """A file that waits for the commit."""

    staged: Staged
    part: Part


class IndexWriter:
    """Call `write` on any worker, and commit what `finish` returns. It can be pickled."""

    def __init__(
        self,
        url: Url | Location,
        method: Indexed,
        *,
        overwrite: bool = False,
        storage_options: StorageOptions = None,
    ) -> None:
        self.location = locate(url, storage_options)
        self._method, self._layout = method, _layout(method)
        self.folder = StagedFolder(self.location, overwrite=overwrite, replaceable=self._is_ours)

    def write(self, bucket: int, part: int, hashes: Rows) -> Entry:
        """Stage one range of sorted hashes, without their repeats. It may run twice."""
        name = f"{KEYS}/" + self._method.index_file.format(bucket=bucket, name=f"part-{part:05d}")
        distinct = hashes[run_starts(hashes, self._layout.columns)]
        staged = self._stage(name, self._layout.encode(distinct))
        first, last = hashes[[0, -1], 0].tolist() if len(hashes) else (0, 0)
        return Entry(staged, Part(name, bucket, staged.size, first, last))

    def finish(self, entries: Iterable[Entry], digest: str, documents: int) -> list[Staged]:
        """Stage the manifest, and return all of the index's files."""
        entries = list(entries)
        parts = sorted(entry.part for entry in entries)
        manifest = Manifest.of(self._method, digest, documents, parts).encode()
        return [*(entry.staged for entry in entries), self._stage(MANIFEST, manifest)]

    def _stage(self, name: str, data: bytes) -> Staged:
        staged: list[Staged] = []
        with self.folder.create(name, staged) as file, self.folder.explained():
            file.write(data)
        return staged[0]

    def _is_ours(self, name: str) -> bool:
        if name != MANIFEST:
            return re.fullmatch(rf"{KEYS}/(bucket_\d+/)?part-\d+\.[\w.]+index", name) is not None
        try:
            Manifest.read(self.location)
        except DataError:
            return False
        return True


def _layout(method: Indexed) -> Layout:
    return Layout((Field("hash", method.hash_bits, method.hash_words),))


def _datatrove_parts(
    location: Location, sizes: dict[str, int], method: Indexed
) -> tuple[Part, ...]:
    """The files in an `index_folder` of datatrove's."""
    parts = []
    for name, size in sizes.items() if method.datatrove_index_file else ():
        if match := re.fullmatch(method.datatrove_index_file or "", name):
            parts.append(Part(name, int(match.groupdict().get("bucket", 0)), size))
    if not parts:
        raise DataError(
            f"{location} is not an index for {method.name}: it has neither {MANIFEST} nor "
            "datatrove's index files. Check the path."
        )
    if not method.trust_index:
        raise OptionError(
            f"The index {location} has no {MANIFEST}, so its settings cannot be checked. If they "
            "are the same, and its corpus is another, pass --trust-index (trust_index=True)."
        )
    if (buckets := {part.bucket for part in parts}) != set(range(method.buckets)):
        raise OptionError(
            f"The index {location} has files for {len(buckets)} buckets, up to "
            f"{layouts.bucket_name(max(buckets))}, but num_buckets is {method.buckets}. "
            "It is incomplete, or was made with other settings."
        )
    return tuple(parts)
