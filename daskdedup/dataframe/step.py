"""One method with its options, as a job runs it."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from dask.tokenize import tokenize

from _daskdedup.hashing.digests import xxh128
from daskdedup import __version__
from daskdedup.dataframe.checkpoints import Checkpoints
from daskdedup.dataframe.columns import Column
from daskdedup.errors import DataError, DedupError
from daskdedup.methods.base import Method, Rows
from daskdedup.methods.documents import Documents
from daskdedup.methods.election import Rule, comparable, plain_type
from daskdedup.stored.index import Index
from daskdedup.text.arrow import as_texts, is_text
from daskdedup.text.choice import TokenizerChoice


@dataclass(frozen=True, kw_only=True)
class Step:
    method: Method
    column: Column
    mark: bool = False
    threshold: float | None = None  # the similarity for which the buckets were chosen
    language_column: Column | None = None
    group_by: Column | None = None
    rule: Rule | None = None  # None: no election is needed
    score_column: Column | None = None
    id_column: Column | None = None
    indexes: tuple[Index, ...] = ()
    index_only: bool = False
    checkpoints: Checkpoints | None = None
    versions: dict[str, str] = field(default_factory=dict)  # of the process that made the step

    @cached_property
    def token(self) -> str:
        return tokenize(*(getattr(self, each.name) for each in fields(self)))

    @property
    def tokenizers(self) -> TokenizerChoice | None:
        return self.method.tokenizers_in_use

    @property
    def inputs(self) -> set[str]:
        """The top-level columns that it reads."""
        used = self.column, self.language_column, self.group_by, self.score_column, self.id_column
        return {column.path[0] for column in used if column}

    @property
    def edits(self) -> bool:
        return "text" in self.method.marks and not self.mark

    @property
    def added(self) -> dict[str, pa.Field]:
        """The column that each mark becomes."""
        marks = dict(self.method.marks) if self.mark else {}
        if self.id_column:
            marks["survivor"] = plain_type(self.id_column.type)
        return {mark: pa.field(f"{self.method.name}_{mark}", kind) for mark, kind in marks.items()}

    def describe(self) -> dict[str, Any]:
        """The configuration as JSON data, without the options that were not given."""
        options = {
            "threshold": self.threshold,
            "language": self.tokenizers and self.tokenizers.name,
            "language_column": self.language_column and str(self.language_column),
            "group_by": self.group_by and str(self.group_by),
            "keep": self.rule and self.rule.option,
            "id_column": self.id_column and str(self.id_column),
            "index": [str(index.location) for index in self.indexes],
            "index_only": self.index_only,
        }
        return (
            {"method": self.method.name, "column": str(self.column), "mark": self.mark}
            | self.method.describe()
            | {name: value for name, value in options.items() if value}
        )

    def versions_here(self) -> dict[str, str]:
        return {"daskdedup": __version__} | self.method.fingerprint()

    def check_versions(self) -> None:
        """Refuse to work in a process whose keys might differ from the others'."""
        here = self.versions_here()
        for name in sorted(here.keys() | self.versions.keys()):
            if (theirs := here.get(name)) != (ours := self.versions.get(name)):
                raise DedupError(
                    f"A worker has {name} {theirs} and the client has {ours}, which could change "
                    "the result. Install the same versions on all of them."
                )

    def documents(self, table: pa.Table, first: int) -> Documents:
        documents = Documents.of(texts_of(self.column, table), first)
        if self.group_by:
            documents = replace(documents, groups=_group_keys(self.group_by, table))
        if self.language_column and self.tokenizers:
            labels = texts_of(self.language_column, table).fill_null("")
            self.tokenizers.check(labels.unique().to_pylist())
            documents = replace(documents, languages=labels)
        return documents

    def labels(self, table: pa.Table) -> dict[str, pa.ChunkedArray]:
        """The columns by which a report names a document: its id, and those that steer."""
        named = self.id_column, self.group_by, self.language_column, self.score_column
        ids = {"id": table["id"]} if "id" in table.column_names and not self.id_column else {}
        return ids | {str(column): column.get(table) for column in named if column}


def texts_of(column: Column, table: pa.Table) -> pa.LargeStringArray:
    values = column.get(table)
    if values.null_count == len(values):  # pandas makes floats of those
        return pa.nulls(len(values), pa.large_string())
    if not is_text(values.type):
        raise DataError(f"Column {str(column)!r} holds {values.type}, not text.")
    return as_texts(values)


def _group_keys(column: Column, table: pa.Table) -> Rows:
    """A 64-bit digest of each value. The nulls are a group too."""
    values = comparable(column.get(table))
    try:
        values = values.cast(pa.large_binary() if is_text(values.type) else pa.large_string())
    except pa.ArrowNotImplementedError:
        raise DataError(f"Cannot group by {str(column)!r}, which holds {values.type}.") from None
    digests = xxh128(values.combine_chunks().view(pa.large_string()))
    keys: Rows = np.where(values.is_valid().to_numpy(), digests[:, 0], np.uint64(0))
    return keys
