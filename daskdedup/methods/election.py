"""Chooses each cluster's survivor by a rule, and tells the other members its id.

The union-find never sees scores or ids. Afterwards each batch nominates its best member of each
cluster, `best` picks among the nominees, and the winners go back to those who nominated. So a
cluster of any size costs one row for each batch that it touches.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from daskdedup.errors import DataError, OptionError
from daskdedup.methods.base import Rows
from daskdedup.methods.clustering import INDEX, locate
from daskdedup.methods.documents import Documents


@dataclass(frozen=True)
class Rule:
    """`keep=`. Ties go to the earlier document, and nulls lose."""

    kind: str  # "root" (datatrove's choice), "first", "longest", "max" or "min"
    column: str | None = None

    @classmethod
    def parse(cls, keep: Any) -> Self:
        if keep is None:
            return cls("root")
        kind, colon, column = str(keep).partition(":")
        if (kind in ("first", "longest") and not colon) or (kind in ("max", "min") and column):
            return cls(kind, column or None)
        raise OptionError(
            f"keep must be 'first', 'longest', 'max:COLUMN' or 'min:COLUMN', not {keep!r}."
        )

    @property
    def option(self) -> str | None:
        """The inverse of `parse`."""
        return None if self.kind == "root" else ":".join(filter(None, [self.kind, self.column]))

    def nominate(
        self,
        documents: Documents,
        verdicts: Rows,
        scores: pa.ChunkedArray | None,
        ids: pa.ChunkedArray | None,
    ) -> pa.Table:
        """The best of `documents` in each cluster: its `cluster`, `document`, `score` and `id`."""
        rows, verdicts = locate(documents.numbers, verdicts)
        contested = verdicts[:, 1] != INDEX  # a match with an index beats every rule
        rows, (document, root, cluster, _) = rows[contested], verdicts[contested].T
        if scores is not None:
            score = comparable(scores).take(rows)
        elif self.kind == "longest":
            score = pc.utf8_length(documents.texts).take(rows)
        else:
            score = (document == root) & (self.kind == "root")
        id_ = pa.nulls(len(rows)) if ids is None else plain(ids).take(rows)
        table = pa.table({"cluster": cluster, "document": document, "score": score, "id": id_})
        return self._ranked(table)[1]

    def elect(self, nominees: pa.Table) -> pa.Table:
        """Answer each nominee `document` with its `cluster`'s `winner`, and that one's `id`."""
        ranked, best = self._ranked(nominees)
        won = best.take(best["cluster"].to_numpy().searchsorted(ranked["cluster"].to_numpy()))
        answers = ranked.select(["document", "cluster"])
        return answers.append_column("winner", won["document"]).append_column("id", won["id"])

    def _ranked(self, nominees: pa.Table) -> tuple[pa.Table, pa.Table]:
        """All nominees, and the best of each cluster, both sorted by cluster."""
        order = "ascending" if self.kind == "min" else "descending"
        ranked = nominees.sort_by(
            [("cluster", "ascending"), ("score", order), ("document", "ascending")]
        )
        return ranked, ranked.take(np.unique(ranked["cluster"].to_numpy(), return_index=True)[1])


@dataclass(frozen=True)
class Winners:
    """The answers that one partition got, sorted by cluster."""

    clusters: Rows
    documents: Rows
    ids: pa.ChunkedArray

    @classmethod
    def of(cls, answers: list[pa.Table]) -> Self:
        if not answers:
            return cls(
                np.zeros(0, np.uint64), np.zeros(0, np.uint64), pa.chunked_array([], pa.null())
            )
        table = unite(answers).sort_by("cluster")
        return cls(table["cluster"].to_numpy(), table["winner"].to_numpy(), table["id"])

    def install(self, verdicts: Rows) -> Rows:
        """The verdicts with the winners as their survivors."""
        verdicts = verdicts.copy()
        contested = verdicts[:, 1] != INDEX
        verdicts[contested, 1] = self.documents[self._find(verdicts[contested])]
        return verdicts

    def survivor_ids(
        self, documents: Documents, verdicts: Rows, ids: pa.ChunkedArray
    ) -> pa.ChunkedArray:
        """A document in no cluster is its own survivor, and one that matched an index has none."""
        rows, verdicts = locate(documents.numbers, verdicts)
        indexed = verdicts[:, 1] == INDEX
        won = self.ids.take(pa.array(self._find(verdicts), mask=indexed))
        picks = np.arange(len(documents))
        picks[rows] = len(documents) + np.arange(len(rows))
        return unite([pa.table({"id": plain(ids)}), pa.table({"id": won})])["id"].take(picks)

    def _find(self, verdicts: Rows) -> NDArray[np.intp]:
        return self.clusters.searchsorted(verdicts[:, 2])


def unite(tables: list[pa.Table]) -> pa.Table:
    """Concatenate tables whose types were inferred one by one, as those of Python objects are."""
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise DataError(f"The scores or ids are of mixed types: {error}") from error


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type without encodings that Arrow cannot sort or take from."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return views.get(kind, kind)


def plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return values.cast(plain_type(values.type))


def comparable(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The values in a type that Arrow can sort, and in one spelling each."""
    if isinstance(values.type, pa.BaseExtensionType):
        values = pa.chunked_array(
            [each.storage for each in values.chunks], values.type.storage_type
        )
    values = plain(values)
    if not pa.types.is_floating(values.type):
        return values
    values = pc.add(values.cast(pa.float64()), 0.0)  # -0.0 becomes 0.0
    return pc.if_else(pc.is_nan(values), None, values)  # NaN is how pandas writes a missing value
