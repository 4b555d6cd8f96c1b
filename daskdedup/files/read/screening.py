"""Finds the records and the files of a corpus that cannot be read, so that a job can skip them.

Damage may show only at the end of a file, or in a column that most passes do not read. So every
part is read whole before the job's first pass, and a damaged file gives no rows at all.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from daskdedup.errors import DataError, DedupError
from daskdedup.files.errors import AccessError
from daskdedup.files.read.corpus import Corpus, UnreadableFile
from daskdedup.files.read.partitions import FilePart, FilePartition
from daskdedup.files.storage.file import File, Rejection, ignore
from daskdedup.wording import percent

MOST_REJECTED = 0.01  # of the records of a large input
LARGE_RECORDS = 10_000
# Until all is read, the number of records is an estimate. So to stop early takes a larger share.
EARLY_REJECTED = 0.05


class TooManyRejectedError(DedupError, ValueError):
    """So much of the input cannot be read that the cause is likely a wrong option."""

    @classmethod
    def of(cls, how_much: str, reason: str) -> "TooManyRejectedError":
        return cls(
            f"{how_much} of the input cannot be read. That is more than --rejected sets aside, as "
            f"the cause is likely a wrong option. The first reason: {reason}"
        )


class ScreenedPart(NamedTuple):
    """What reading one part of a file has shown."""

    rows: int  # that can be read
    rejected: int  # records
    reason: str  # why the file is `damaged`, or else why its first record was rejected
    damaged: bool = False


@dataclass(frozen=True)
class Screening:
    """A corpus without what cannot be read, and an account of that."""

    corpus: Corpus
    files: list[UnreadableFile]
    records: int
    partitions: list[FilePartition]  # with only the parts that have rejected records


def screen(
    partition: FilePartition, expected_rows: int, advance: Callable[[float], None]
) -> list[ScreenedPart]:
    """Read each part of a partition, in a corpus of about `expected_rows`.

    `advance` gets the share that is done.
    """
    screened: list[ScreenedPart] = []
    read = 0
    for part in partition.fetched_parts():
        rejected, rows = _Counter(), 0
        try:
            for count in read_whole(part, partition, rejected):
                rows, read = rows + count, read + count
                advance(min(read / (partition.rows + 1), 0.99))
                stop_early([ScreenedPart(rows, rejected.count, rejected.reason)], expected_rows)
        except AccessError:
            raise
        except DataError as error:
            screened.append(ScreenedPart(0, 0, str(error), damaged=True))
        else:
            screened.append(ScreenedPart(rows, rejected.count, rejected.reason))
    advance(1.0)
    return screened


def read_whole(
    part: FilePart, partition: FilePartition, rejects: Callable[[Rejection], None]
) -> Iterator[int]:
    """Read all columns of a part, and yield each batch's number of rows."""
    schema = partition.schema if part.schema is None else part.schema
    lenient = replace(part, file=replace(part.file, rejects=rejects, advice=""))
    return (len(batch.table) for batch in lenient.read(schema, schema))


def stop_early(parts: Sequence[ScreenedPart], expected_rows: int) -> None:
    """Raise if these parts alone have too many rejected records for the whole corpus."""
    if sum(each.rejected for each in parts) > max(EARLY_REJECTED * expected_rows, LARGE_RECORDS):
        reason = next(each.reason for each in parts if each.rejected)
        raise TooManyRejectedError.of(f"Over {MOST_REJECTED:.0%}", reason)


def screening_of(corpus: Corpus, screened: Sequence[Sequence[ScreenedPart]]) -> Screening:
    """Combine what `screen` gave for each partition. Raises if too much cannot be read."""
    results = (each for partition in screened for each in partition)
    every = list(zip(corpus.parts(), results, strict=True))
    damaged = {part.file: each.reason for part, each in reversed(every) if each.damaged}
    files = [
        *corpus.unreadable,
        *(
            UnreadableFile(f, c.name, damaged[f])
            for f, c in corpus.contents.items()
            if f in damaged
        ),
    ]
    intact = [(part, each) for part, each in every if part.file not in damaged]
    rows, records = sum(each.rows for _, each in intact), sum(each.rejected for _, each in intact)
    if reasons := [*(each.reason for each in files), *(e.reason for _, e in intact if e.rejected)]:
        lost = records + sum(part.span.rows for part, _ in every if part.file in damaged)
        lost += _estimated_rows(corpus, {part.file for part, _ in intact}, rows + records)
        if not rows or (rows + lost >= LARGE_RECORDS and lost > MOST_REJECTED * (rows + lost)):
            share = percent(lost / (rows + lost)) if rows else "All"
            raise TooManyRejectedError.of(share, reasons[0])
    lenient = {id(part) for part, each in intact if each.rejected}

    def partitions(wanted: Callable[[FilePart], bool]) -> list[FilePartition]:
        chosen = ([*filter(wanted, each.parts)] for each in corpus.partitions)
        return [FilePartition.of(map(marked, parts), corpus.schema) for parts in chosen if parts]

    def marked(part: FilePart) -> FilePart:
        rejects = ignore if id(part) in lenient else None
        return replace(part, file=replace(part.file, rejects=rejects, advice=""))

    outcome = corpus.checksum, [each.name for each in files], records
    readable = replace(
        corpus,
        partitions=tuple(partitions(lambda part: part.file not in damaged)),
        contents={file: each for file, each in corpus.contents.items() if file not in damaged},
        checksum=xxh3_128_hexdigest(ascii(outcome).encode()),
    )
    return Screening(readable, files, records, partitions(lambda part: id(part) in lenient))


def _estimated_rows(corpus: Corpus, intact: Iterable[File], rows: int) -> int:
    """About how many rows the files have that could not be opened, if `intact` have `rows`."""
    if all(format.one_document for format in corpus.formats):
        return len(corpus.unreadable)
    size = sum(each.file.size for each in corpus.unreadable)
    return size * rows // max(sum(file.size for file in intact), 1)


class _Counter:
    """Counts rejected records, and keeps the reason for the first."""

    def __init__(self) -> None:
        self.count, self.reason = 0, ""

    def __call__(self, rejection: Rejection) -> None:
        self.count, self.reason = self.count + 1, self.reason or rejection.reason
