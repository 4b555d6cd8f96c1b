"""A cache on the local disk of the columns that a job reads. The first pass fills it, with Arrow.

Later passes then neither fetch, decompress nor parse. It is only a cache: it takes the room that
the job's other data will not need, and a partition that is not in it is read again.
"""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from uuid import uuid4

import cloudpickle
import psutil
import pyarrow as pa

from daskdedup.engine.shuffle.scratch import scratch_folder
from daskdedup.files.batch import Batch, Partition
from daskdedup.files.read.partitions import FilePartition
from daskdedup.files.storage.location import nearest_existing

IN_MEMORY = "tmpfs", "ramfs"  # file systems whose room is memory, which a cache must not take


@dataclass(frozen=True)
class CacheFolder:
    """Where a job's caches lie, and how much they must leave free on that disk."""

    path: str  # if it is relative, then to each worker's scratch folder
    spare_bytes: int
    # Folders that the job will fill, and about how much it will put into each.
    needs: Mapping[str, int] = field(default_factory=dict)

    @property
    def here(self) -> Path:
        return Path(scratch_folder(), self.path)

    @property
    def is_shared(self) -> bool:
        return os.path.isabs(self.path)

    def has_room(self, size: int) -> bool:
        """Whether `size` more bytes fit, beside all else that the job will put on this disk."""
        folder = nearest_existing(self.here)
        disk = folder.stat().st_dev
        needed = (
            n for path, n in self.needs.items() if nearest_existing(path).stat().st_dev == disk
        )
        free = shutil.disk_usage(folder).free - self.spare_bytes - sum(needed)
        return size <= free and disk not in _memory_disks()


@dataclass(eq=False)
class ColumnCache:
    """The cache of some `columns` of a job's files, or of all if None."""

    folder: CacheFolder
    columns: Sequence[str] | None
    least_passes: int  # filling it pays only if so many passes would use it, besides the last
    passes: int | None = None  # how many will use it, which is known once the job is planned

    @property
    def pays(self) -> bool:
        return self.passes is None or self.passes >= self.least_passes

    def has(self, columns: Collection[str] | None) -> bool:
        return self.columns is None or (columns is not None and set(columns) <= set(self.columns))


@dataclass(frozen=True)
class CachedPartition(Partition):
    """A partition of files that is read from a `ColumnCache` if it is there.

    In the cache it is a folder, which gets its name when it is complete. Each batch is a file with
    the pickle of its origin, padded for Arrow, and then an Arrow stream.
    """

    files: FilePartition
    cache: ColumnCache
    name: str
    rows: int
    fills: bool  # whether to put it into the cache if it is missing

    @property
    def is_on_one_worker(self) -> bool:
        return self.cache.pays and not self.cache.folder.is_shared

    def read(
        self, columns: Sequence[str] | None = None, checked: Collection[str] = ()
    ) -> Iterator[Batch]:
        if _is_ours(folder := self.cache.folder.here / self.name):
            batches = self._load(folder)
        elif self.fills and self.cache.pays and self._has_room():
            batches = self._fill(folder, checked)
        else:
            return self.files.read(columns, checked)
        return (replace(each, table=_selected(each.table, columns)) for each in batches)

    def _has_room(self) -> bool:
        with suppress(OSError):
            return self.cache.folder.has_room(self.files.bytes)
        return False

    def _fill(self, folder: Path, checked: Collection[str]) -> Iterator[Batch]:
        draft, complete = folder.with_name(uuid4().hex), True
        try:
            for number, batch in enumerate(self.files.read(self.cache.columns, checked)):
                complete = complete and self._store(batch, draft / f"{number:09}")
                yield batch
            if complete:
                with suppress(OSError):  # another task may have been faster
                    draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _store(self, batch: Batch, file: Path) -> bool:
        """Write one batch, and return whether that worked. If not, remove the earlier ones too."""
        header = cloudpickle.dumps((batch.origin, batch.validated))
        header += bytes(-len(header) % 8)
        with suppress(OSError):
            if self.cache.folder.has_room(batch.table.nbytes):
                # A worker's own folder is made for it, and must stay gone once it is removed.
                if self.cache.folder.is_shared:
                    self.cache.folder.here.mkdir(mode=0o700, exist_ok=True)
                file.parent.mkdir(exist_ok=True)
                with pa.OSFile(str(file), "wb") as out:
                    out.write(len(header).to_bytes(8) + header)
                    with pa.ipc.new_stream(out, batch.table.schema) as stream:
                        stream.write_table(batch.table)
                return True
        shutil.rmtree(file.parent, ignore_errors=True)
        return False

    def _load(self, folder: Path) -> Iterator[Batch]:
        for number, name in enumerate(sorted(os.listdir(folder))):
            with pa.memory_map(str(folder / name)) as file:
                origin, validated = cloudpickle.loads(file.read(int.from_bytes(file.read(8))))
                table = pa.ipc.open_stream(file).read_all()
            yield Batch(table, origin, partial(self._place, number), validated)

    def _place(self, batch: int, row: int) -> str:
        """How an error names a row, which only reading the files again can tell."""
        return next(islice(self.files.read(self.cache.columns), batch, None)).place(row)


def _selected(table: pa.Table, columns: Sequence[str] | None) -> pa.Table:
    if columns is None:
        return table
    present = set(table.column_names)
    return table.select([name for name in columns if name in present])


def _is_ours(folder: Path) -> bool:
    """Whether the folder exists, and this user owns it. Another's pickles must not be loaded."""
    return folder.is_dir() and folder.stat().st_uid == os.geteuid()


@cache
def _memory_disks() -> set[int]:
    disks = set()
    for mount in psutil.disk_partitions(all=True):
        with suppress(OSError):
            disks |= {os.stat(mount.mountpoint).st_dev} if mount.fstype in IN_MEMORY else set()
    return disks
