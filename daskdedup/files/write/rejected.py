"""The folder of `--rejected`: the records and the files that cannot be read, and the reasons."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from daskdedup.files.commit.staging import Staged, StagedFolder
from daskdedup.files.read.corpus import UnreadableFile
from daskdedup.files.read.partitions import FilePart, FilePartition
from daskdedup.files.read.screening import Screening, read_whole
from daskdedup.files.storage.compression import codec_suffix
from daskdedup.files.storage.file import Rejection
from daskdedup.files.storage.location import Location
from daskdedup.files.storage.urls import escaped

FILES, RECORDS = "unreadable-files/", "unreadable-records/"
OURS = re.compile(rf"({FILES}|{RECORDS}).*|reasons-\d+\.jsonl", re.DOTALL)
FILES_IN_A_TASK = 100

Note = Callable[[dict[str, Any]], None]  # writes one line of reasons


class RejectedOutput:
    """Makes the tasks that stage the folder's files. It is cheap to pickle."""

    def __init__(self, location: Location, overwrite: bool) -> None:
        self.location = location
        self.folder = StagedFolder(location, overwrite=overwrite, replaceable=_is_ours)

    def tasks(self, screening: Screening) -> list[Callable[[], list[Staged]]]:
        """Functions that each stage some of what was rejected, with one file of reasons."""
        starts = range(0, len(screening.files), FILES_IN_A_TASK)
        work = [
            *(partial(self._files, screening.files[at : at + FILES_IN_A_TASK]) for at in starts),
            *(partial(self._records, each) for each in screening.partitions),
        ]
        return [partial(each, f"reasons-{number:05}.jsonl") for number, each in enumerate(work)]

    def _files(self, files: Sequence[UnreadableFile], reasons: str) -> list[Staged]:
        staged: list[Staged] = []
        with self._noting(reasons, staged) as note:
            for file, name, reason in files:
                with file.unchanged() as source, self.folder.create(FILES + name, staged) as copy:
                    while block := source.read(file.sizes.request_bytes):
                        self._write(copy, block)
                note(_entry(str(file), "the whole file", reason, FILES + name, 0, file.size))
        return staged

    def _records(self, partition: FilePartition, reasons: str) -> list[Staged]:
        staged: list[Staged] = []
        with self._noting(reasons, staged) as note:
            for part in partition.parts:
                with self.folder.create(name := _name_for_records(part), staged) as copy:
                    rejects = partial(self._record, str(part.file), name, copy, note)
                    sum(read_whole(part, partition, rejects))
        return staged

    def _record(self, file: str, name: str, copy: IO[bytes], note: Note, record: Rejection) -> None:
        note(_entry(file, record.place, record.reason, name, copy.tell(), len(record.data)))
        self._write(copy, record.data)

    @contextmanager
    def _noting(self, name: str, staged: list[Staged]) -> Iterator[Note]:
        with self.folder.create(name, staged) as stream:
            yield lambda entry: self._write(stream, json.dumps(entry).encode() + b"\n")

    def _write(self, stream: IO[bytes], data: bytes) -> None:
        with self.folder.explained():
            stream.write(data)


def _entry(file: str, place: str, reason: str, copy: str, offset: int, size: int) -> dict[str, Any]:
    where = {"copy": escaped(copy), "offset": offset, "bytes": size}
    return {"file": file, "place": place, "reason": reason} | where


def _name_for_records(part: FilePart) -> str:
    """The name that the part has in the output, but not that of a compressed file."""
    origin = part.origin
    name = origin.name + origin.suffix.removesuffix(codec_suffix(origin.suffix))
    return RECORDS + name + ".txt" * bool(codec_suffix(name))


def _is_ours(name: str) -> bool:
    return OURS.fullmatch(name) is not None
