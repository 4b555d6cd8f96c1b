"""A step: a method, the columns that it reads, and the other corpora that it is matched against."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from daskdedup import __version__
from daskdedup.errors import DedupError
from daskdedup.inputs.columns import Column
from daskdedup.inputs.reader import DocumentReader
from daskdedup.inputs.sources import Source
from daskdedup.inputs.values import plain_type
from daskdedup.methods.core.benchmarks import Benchmark
from daskdedup.methods.core.documents import Rows
from daskdedup.methods.core.method import Method
from daskdedup.methods.core.references import REFERENCE, UNNAMED
from daskdedup.stored.index import Index

# The versions that this process was found to have. Looking them up is too slow for every task.
_matching_versions: set[frozenset[tuple[str, str]]] = set()


class Ranking(NamedTuple):
    """The order in which `keep` prefers documents. Ties go to the earlier one, and nulls lose."""

    column: Column | None  # None stands for the number of characters in the text
    descending: bool


class Against(NamedTuple):
    """The corpus in `against`, and the step as it reads that corpus's columns."""

    source: Source
    step: "Step"


@dataclass(frozen=True)
class OtherData:
    """What a step reads besides its corpus: `against`, indexes and benchmarks.

    A task gets only the part that it needs.
    """

    against: Against | None = None
    indexes: tuple[Index, ...] = ()
    benchmarks: tuple[Benchmark, ...] = ()


@dataclass(frozen=True)
class ReferenceLabels:
    """The names under which a user is shown the corpus in `against`, and each index."""

    against: str | None = None
    indexes: tuple[tuple[str, int], ...] = ()  # each one's location, and its first number

    def __bool__(self) -> bool:
        return bool(self.against or self.indexes)

    def of(self, references: Rows) -> pa.LargeStringArray:
        """For each reference, the name of the corpus or the index that holds it.

        A reference whose number is not known (`UNNAMED`) gets all the names, joined by commas.
        """
        against = [self.against] if self.against else []
        indexes = [location for location, _ in self.indexes]
        starts = np.array([REFERENCE, *(first for _, first in self.indexes), UNNAMED], np.uint64)
        labels = pa.array(
            [*(against or [""]), *indexes, ", ".join(against + indexes)], "large_utf8"
        )
        return labels.take((starts.searchsorted(references, side="right") - 1).clip(0))


@dataclass(frozen=True, kw_only=True)
class Step:
    """A step that is ready to run: its method, its columns, and its opened other corpora.

    `dataframe.opening` makes it. Tasks get the smaller copy `for_tasks`.
    """

    method: Method
    reader: DocumentReader
    id_column: Column | None = None
    ranking: Ranking | None = None
    other: OtherData = OtherData()
    references: ReferenceLabels = ReferenceLabels()
    guards_overlap: bool = False  # whether to stop if references match nearly the whole corpus
    settings: dict[str, Any] = field(default_factory=dict)  # the step's options, as JSON data
    versions: dict[str, str] = field(default_factory=dict)  # in the process that made the step

    @cached_property
    def for_tasks(self) -> Self:
        """A copy without `against`, indexes and benchmarks, which are too large for every task."""
        return replace(self, other=OtherData())

    @property
    def name(self) -> str:
        return self.method.name

    @property
    def mark(self) -> bool:
        """Whether the step adds columns that say what it would do, instead of doing it."""
        return self.method.usage.marked

    @property
    def cuts(self) -> bool:
        """Whether its method cuts text. Later steps read the cut texts, even with `mark`."""
        return "text" in self.method.marks

    @property
    def has_survivors(self) -> bool:
        """Whether its method keeps one document of each cluster, and removes the others for it."""
        return "survivor" in self.method.marks

    @property
    def edits(self) -> bool:
        """Whether it changes the texts in the output."""
        return self.cuts and not self.mark

    @property
    def id_type(self) -> pa.DataType | None:
        return self.id_column and plain_type(self.id_column.type)

    @property
    def other_columns(self) -> list[Column]:
        """The columns that the step reads besides the text: ids, groups, languages and scores."""
        scores = self.ranking and self.ranking.column
        used = self.id_column, self.reader.group_by, self.reader.language_column, scores
        return [column for column in used if column]

    @cached_property
    def inputs(self) -> set[str]:
        """The top-level columns that it reads."""
        return {column.path[0] for column in self.other_columns}.union(self.reader.content.inputs)

    @property
    def outputs(self) -> set[str]:
        """The top-level columns that it adds or edits."""
        added = {column.name for column in self.added.values()}
        return added | set(self.reader.content.inputs if self.edits else ())

    @cached_property
    def added(self) -> dict[str, pa.Field]:
        """For each of the method's marks, the column that the step adds for it."""
        marks = dict(self.method.marks) if self.mark else {}
        if "survivor" in marks:
            marks["survivor"] = self.id_type
        named = ((mark, kind) for mark, kind in marks.items() if kind is not None)
        return {mark: pa.field(f"{self.name}_{mark}", kind) for mark, kind in named}

    def labels(self, table: pa.Table) -> dict[str, pa.ChunkedArray]:
        """The columns by which a report identifies a document."""
        ids = {"id": table["id"]} if "id" in table.column_names and not self.id_column else {}
        return ids | {str(column): column.get(table) for column in self.other_columns}

    def require_same_versions(self) -> None:
        """Refuse to work in a process whose libraries could give other keys than the client's."""
        if (expected := frozenset(self.versions.items())) in _matching_versions:
            return
        here = versions_here(self.method)
        for name in sorted(here.keys() | self.versions.keys()):
            if (theirs := here.get(name)) != (ours := self.versions.get(name)):
                raise DedupError(
                    f"A worker has {name} {theirs} and the client has {ours}, which could change "
                    "the result. Install the same versions on all of them."
                )
        _matching_versions.add(expected)


def versions_here(method: Method) -> dict[str, str]:
    return {"daskdedup": __version__} | method.fingerprint()
