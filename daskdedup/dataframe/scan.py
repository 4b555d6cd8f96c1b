"""One pass over one partition, batch by batch, through the steps that are decided already."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from _daskdedup.hashing.digests import xxh128
from daskdedup.dataframe.parcels import Delivery
from daskdedup.dataframe.runtime import Stage
from daskdedup.dataframe.step import Step
from daskdedup.errors import DataError
from daskdedup.files.corpus import Batch, Partition
from daskdedup.files.tables import select_rows
from daskdedup.methods.base import Outcome, Rows
from daskdedup.methods.documents import Documents, DocumentTooLargeError
from daskdedup.methods.election import Winners
from daskdedup.methods.samples import Samples
from daskdedup.report.evidence import Evidence, Witness
from daskdedup.text.arrow import InvalidTextError, offsets_of

ROW_BITS = 40  # a document's number is `partition << ROW_BITS | row`, so no pass has to count first


class Remains(NamedTuple):
    """What the steps so far have left of a batch."""

    batch: Batch
    table: pa.Table
    rows: NDArray[np.intp]  # where its rows are in the batch

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Add the file and its row or line to an error about one of these rows."""
        try:
            yield
        except InvalidTextError as error:
            raise DataError(
                f"{self.batch.where(int(self.rows[error.row]))}: invalid UTF-8 at byte "
                f"{error.start}. Repair the text or leave that row out."
            ) from None
        except DocumentTooLargeError as error:
            raise DataError(f"{self.batch.where(int(self.rows[error.row]))}: {error}") from None


class Seal(NamedTuple):
    """What a step saw of a partition. Verdicts hold for exactly these documents."""

    documents: int
    digest: int


class Ruling(NamedTuple):
    """All that a step has decided about a partition."""

    seal: Seal
    verdicts: Delivery
    columns: int
    winners: Delivery | None = None

    def __sizeof__(self) -> int:
        return sum(part.__sizeof__() for part in (self.verdicts, self.winners) if part)


@dataclass
class Tally:
    """What a step did. `a | b` adds two."""

    counts: Counter[str] = field(default_factory=Counter)
    samples: Samples = field(default_factory=Samples)
    cluster_sizes: Counter[int] = field(default_factory=Counter)  # how many clusters have each
    evidence: Evidence = field(default_factory=Evidence)  # only for a report

    def __or__(self, other: Self) -> Self:
        counts = self.counts.copy()
        counts.update(other.counts)  # unlike +, this keeps the zeros
        sizes = self.cluster_sizes + other.cluster_sizes
        return type(self)(
            counts, self.samples | other.samples, sizes, self.evidence | other.evidence
        )


class Reader:
    """Turns the batches of a partition into a step's documents, numbers them and seals them."""

    def __init__(self, step: Step, partition: int) -> None:
        step.check_versions()
        self.step = step
        self.partition = partition
        self._source = ""
        self._count = 0
        self._digest = xxhash.xxh3_128()

    def read(self, remains: Remains) -> tuple[Documents, Rows]:
        """The documents, and for each a row that digests all that decides its keys."""
        self._source = remains.batch.origin.path
        with remains.locating_errors():
            documents = self.step.documents(remains.table, self.partition << ROW_BITS | self._count)
        parts = [xxh128(documents.texts), documents.present]
        if documents.groups is not None:
            parts.append(documents.groups)
        if documents.languages is not None:
            parts.append(xxh128(documents.languages))
        digests = np.column_stack(parts)
        self._count += len(documents)
        self._digest.update(digests.tobytes())
        return documents, digests

    @property
    def seal(self) -> Seal:
        return Seal(self._count, self._digest.intdigest())

    def verify(self, seal: Seal) -> None:
        if self.seal != seal:
            end = f", which ends in {self._source}," if self._source else ""
            raise DataError(
                f"The input changed between two passes: partition {self.partition}{end} gave "
                "other documents. Leave the files alone while the job runs, or persist() a frame "
                "whose rows vary."
            )


class Applier:
    """Carries out a step's ruling on the batches of a partition."""

    def __init__(
        self, step: Step, partition: int, ruling: Ruling, threads: int, report: bool
    ) -> None:
        self.step, self.seal, self.threads, self.report = step, ruling.seal, threads, report
        self.reader = Reader(step, partition)
        self.tally = Tally()
        self.verdicts = step.method.gather(ruling.verdicts.rows(ruling.columns))
        self.winners = ruling.winners and Winners.of(list(ruling.winners.tables()))
        if self.winners:
            self.verdicts = self.winners.install(self.verdicts)

    def __call__(self, remains: Remains) -> Remains:
        step, (batch, table, rows) = self.step, remains
        documents, _ = self.reader.read(remains)
        outcome = step.method.apply(documents, self.verdicts, self.threads)
        self.tally |= _tally(documents, outcome)
        if self.report:
            witness = Witness(documents, self.verdicts, outcome, step.labels(table))
            self.tally.evidence |= witness.evidence(step.method)
        marks = dict(outcome.marks)
        if self.winners and step.id_column:
            ids = step.id_column.get(table)
            marks["survivor"] = self.winners.survivor_ids(documents, self.verdicts, ids)
        for mark, column in step.added.items():
            table = table.append_column(column.name, _arrow(marks[mark]))
        if step.edits and outcome.counts["documents_edited"]:
            table = step.column.put(table, outcome.text)
        if step.mark or outcome.keep.all():
            return Remains(batch, table, rows)
        return Remains(batch, select_rows(table, outcome.keep), rows[outcome.keep])


def _arrow(values: pa.Array | pa.ChunkedArray | NDArray[np.generic]) -> pa.ChunkedArray:
    return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])


def _tally(documents: Documents, outcome: Outcome) -> Tally:
    left = documents.sizes if outcome.text is None else np.diff(offsets_of(outcome.text))
    counts = Counter(
        documents_in=len(documents),
        documents_removed=len(documents) - int(outcome.keep.sum()),
        bytes_in=int(documents.sizes.sum()),
        bytes_kept=int(left[outcome.keep].sum()),
    )
    counts.update(outcome.counts)
    tally = Tally(counts, outcome.samples)
    if (sizes := outcome.marks.get("cluster_size")) is not None:
        tally.cluster_sizes.update(sizes[outcome.keep & (sizes > 1)].tolist())
    return tally


class Scan:
    """Iterate over it once. Then `tallies` says what each step did."""

    def __init__(
        self,
        stage: Stage,
        number: int,
        partition: Partition,
        columns: Sequence[str] | None,
        steps: Sequence[Step],
        *rulings: Ruling,
        report: bool = False,
    ) -> None:
        self.stage, self.number, self.partition, self.columns = stage, number, partition, columns
        self.steps = steps
        self.threads = stage.threads()
        self.rows_read = 0
        self._appliers = [
            Applier(step, number, ruling, self.threads, report)
            for step, ruling in zip(steps, rulings, strict=True)
        ]

    def __iter__(self) -> Iterator[Remains]:
        self.stage.advance(self.number, 0)
        for batch in self.partition.read(self.columns):
            remains = Remains(batch, batch.table, np.arange(batch.table.num_rows))
            for applier in self._appliers:
                remains = applier(remains)
            yield remains
            self.rows_read += batch.table.num_rows
            self.stage.advance(self.number, min(self.rows_read / (self.partition.rows + 1), 0.99))
        for applier in self._appliers:
            applier.reader.verify(applier.seal)
        self.stage.advance(self.number)

    @property
    def tallies(self) -> list[Tally]:
        return [applier.tally for applier in self._appliers]
