"""A method as a job runs it: with its columns found, and all that its options name opened."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import pyarrow as pa
from dask.tokenize import tokenize

from daskdedup import __version__
from daskdedup.engine.benchmarks import with_benchmarks
from daskdedup.engine.checkpoints import Checkpoints
from daskdedup.engine.columns import Column
from daskdedup.engine.row_text import RowText, holds_text
from daskdedup.engine.sources import Source, open_source
from daskdedup.engine.values import groups_of, plain_type, texts_of
from daskdedup.errors import DataError, DedupError
from daskdedup.files.batch import RECORD
from daskdedup.files.location import Location, locate
from daskdedup.files.urls import refuse_ambiguous
from daskdedup.inputs.chats import ChatReader
from daskdedup.methods.base import Method
from daskdedup.methods.documents import Documents, Rows
from daskdedup.methods.indexed import Indexed
from daskdedup.methods.plans import Lookup
from daskdedup.methods.references import INDEXED, Referencing
from daskdedup.methods.roles import roles_in
from daskdedup.methods.survivors import KeepsOne, Ranking
from daskdedup.methods.tokenizing import Tokenizing
from daskdedup.options import options_of, paths_of
from daskdedup.stored.index import Index
from daskdedup.text.arrow import is_text

_checked: set[str] = set()  # looking up versions takes milliseconds, too long for every task


class Against(NamedTuple):
    """The other corpus, and the step as it reads that one."""

    source: Source
    step: "Step"


@dataclass(frozen=True, kw_only=True)
class Step:
    method: Method
    text: RowText
    id_column: Column | None = None
    group_by: Column | None = None
    language_column: Column | None = None
    ranking: Ranking | None = None
    score_column: Column | None = None
    indexes: tuple[Index, ...] = ()
    benchmark_sources: tuple[Location, ...] = ()
    against: Against | None = None  # only on the client: a plan takes it out of the tasks
    checkpoints: Checkpoints | None = None
    versions: dict[str, str] = field(default_factory=dict)  # of the process that made the step

    @classmethod
    def of(cls, method: Method, schema: pa.Schema) -> Self:
        """Check the method's options against the columns that reach it."""
        refuse_ambiguous(method.storage_options, paths_of(method))
        step = cls(
            method=method,
            text=_row_text(method, schema),
            id_column=_flat(method.id_column, schema, "id_column"),
            group_by=_flat(method.group_by, schema, "group_by"),
        )
        if (
            step.edits
            and len(step.text.columns[0].path) > 1
            and pa.types.is_null(step.text.columns[0].type)
        ):
            raise DataError(
                f"Cannot edit {method.column!r} inside Python objects without altering their other "
                "values. Give the column an Arrow struct type, or pass mark=True."
            )
        if isinstance(method, Tokenizing) and method.language_column is not None:
            labels = _text(method.language_column, schema, "language_column")
            step = replace(step, language_column=labels)
        if isinstance(method, KeepsOne) and method.ranking:
            scores = _flat(method.ranking.column, schema, "keep's column")
            if scores and getattr(scores.type, "ordered", False):
                raise DataError(
                    f"{method.keep!r} would ignore the order of categories. Pass their codes."
                )
            step = replace(step, ranking=method.ranking, score_column=scores)
        if isinstance(method, Indexed):
            for url in method.index:
                index = Index.open(url, method, step.indexes[-1].end if step.indexes else INDEXED)
                step = replace(step, indexes=(*step.indexes, index))
        if isinstance(method, Referencing) and method.against is not None:
            label, against = _against(method)
            step = replace(step, method=replace(method, against=label), against=against)
        if isinstance(method, Lookup):
            loaded, sources = with_benchmarks(method)
            step = replace(step, method=loaded, benchmark_sources=sources)
        step = replace(step, versions=step.versions_here())
        if method.work_dir is None:
            return step
        settings = method.key_settings()
        token = tokenize(settings, step.versions, _code_of(settings.get("language")))
        folder = locate(method.work_dir, method.storage_options)
        return replace(step, checkpoints=Checkpoints(folder, token))

    @cached_property
    def token(self) -> str:
        """The same in every process, and whatever the credentials."""
        options = [each.value for each in options_of(self.method) if each.spec.section != "Running"]
        indexes = [(i.location.identity, i.parts, i.digest, i.nonce) for i in self.indexes]
        against = self.against and self.against.source.token
        work = self.checkpoints and self.checkpoints.folder.identity
        code = self.versions, _code_of(self.method.key_settings().get("language"))
        columns = self.text.columns, self.columns
        return tokenize(self.name, options, columns, indexes, against, work, code)

    @cached_property
    def for_tasks(self) -> Self:
        """Without the benchmarks' items, which must not be pickled with every task."""
        method = self.method
        return replace(self, method=method.without_items()) if isinstance(method, Lookup) else self

    @property
    def name(self) -> str:
        return self.method.name

    @property
    def has_references(self) -> bool:
        return bool(self.indexes or getattr(self.method, "against", None))

    @property
    def guards_overlap(self) -> bool:
        return self.has_references and not getattr(self.method, "expect_overlap", False)

    @property
    def id_type(self) -> pa.DataType | None:
        return self.id_column and plain_type(self.id_column.type)

    @property
    def columns(self) -> list[Column]:
        """Those that it reads besides the text."""
        used = self.id_column, self.group_by, self.language_column, self.score_column
        return [column for column in used if column]

    @property
    def inputs(self) -> set[str]:
        """The top-level columns that it reads."""
        return {column.path[0] for column in self.columns}.union(self.text.inputs)

    @property
    def outputs(self) -> set[str]:
        """The top-level columns that it adds or edits."""
        added = {column.name for column in self.added.values()}
        return added | set(self.text.inputs if self.edits else ())

    @property
    def edits(self) -> bool:
        return self.method.edits and not self.method.mark

    @property
    def added(self) -> dict[str, pa.Field]:
        """The column that each mark becomes."""
        marks = self.method.marks if self.method.mark else {}
        if self.id_column and "survivor" in marks:
            marks["survivor"] = self.id_type
        return {mark: pa.field(f"{self.name}_{mark}", kind) for mark, kind in marks.items()}

    def describe(self) -> dict[str, Any]:
        """The settings, with locations as they may be shown."""
        indexes = {"index": [str(index.location) for index in self.indexes]} if self.indexes else {}
        return self.method.describe() | indexes

    def versions_here(self) -> dict[str, str]:
        return {"daskdedup": __version__} | self.method.fingerprint()

    def check_versions(self) -> None:
        """Refuse to work in a process whose keys might differ from the others'."""
        if self.token in _checked:
            return
        here = self.versions_here()
        for name in sorted(here.keys() | self.versions.keys()):
            if (theirs := here.get(name)) != (ours := self.versions.get(name)):
                raise DedupError(
                    f"A worker has {name} {theirs} and the client has {ours}, which could change "
                    "the result. Install the same versions on all of them."
                )
        _checked.add(self.token)

    def documents(self, table: pa.Table, numbers: Rows, validated: bool) -> Documents:
        documents = replace(self.text.documents(table, validated), numbers=numbers)
        if self.group_by:
            documents = replace(documents, groups=groups_of(self.group_by, table))
        if self.language_column and self.method.tokenizers:
            labels = texts_of(self.language_column, table).fill_null("")
            self.method.tokenizers.check(labels.unique().to_pylist())
            documents = replace(documents, languages=labels)
        return documents

    def labels(self, table: pa.Table) -> dict[str, pa.ChunkedArray]:
        """The columns by which a report names a document: its id, and those that steer."""
        ids = {"id": table["id"]} if "id" in table.column_names and not self.id_column else {}
        return ids | {str(column): column.get(table) for column in self.columns}


def _against(method: Referencing) -> tuple[str, Against]:
    """What to call the other corpus, and that corpus. It need have neither scores nor ids."""
    unused: dict[str, Any] = {"against": None, "index": (), "keep": None, "id_column": None}
    options = {name: value for name, value in unused.items() if hasattr(method, name)}
    reading = replace(method, column=method.against_column or method.column, mark=True, **options)
    ids = [method.id_column] if method.id_column else []
    label, source = open_source(
        method.against, reading.named_columns, ids, method.storage_options, "against_column"
    )
    if method.id_column in [str(column) for column in Column.all(source.schema)]:
        reading = replace(reading, id_column=method.id_column)
    try:
        texts = [_text(n, source.schema, "against_column", holds_text) for n in reading.columns]
        if _only_strings(texts):
            reading = replace(reading, roles=())  # prompts can be compared with chats
        return label, Against(source, Step.of(reading, source.schema))
    except DataError as error:
        raise DataError(f"{label}: {error}") from None


def _code_of(tokenizer: object) -> str:
    """The code of a tokenizer object's class, which its pickle may only name."""
    try:
        return inspect.getsource(type(tokenizer))
    except (OSError, TypeError):  # a language code, or a class that is pickled with its code
        return ""


def _row_text(method: Method, schema: pa.Schema) -> RowText:
    columns = tuple(_text(name, schema, "column", holds_text) for name in method.columns)
    if method.edits and not is_text(columns[0].type):
        raise DataError(
            f"{method.name} edits one string a row, but {method.column!r} holds lists. Name "
            "another column, or use a method that removes whole rows, such as minhash."
        )
    if method.roles and _only_strings(columns):
        raise DataError(
            f"roles needs a column of chat messages, but {method.column!r} has strings."
        )
    chats = ChatReader(
        roles_in(method.roles), frozenset(method.ignored_roles), frozenset(method.ignore_field)
    )
    return RowText(columns, chats, plain=method.edits)


def _only_strings(columns: Iterable[Column]) -> bool:
    return all(is_text(each.type) and not pa.types.is_null(each.type) for each in columns)


def _text(
    name: str, schema: pa.Schema, option: str, fits: Callable[[pa.DataType], bool] = is_text
) -> Column:
    column = Column.find(name, schema, option)
    if not fits(column.type):
        texts = [repr(str(each)) for each in Column.all(schema) if fits(each.type)]
        cure = f"Set {option} to one of: {', '.join(texts)}." if texts else "No column holds text."
        if RECORD in schema.names:  # the records' other fields were not parsed
            cure = f"Set {option} to a field that holds strings."
        raise DataError(f"Column {name!r} holds {column.type}, not text. {cure}")
    return column


def _flat(name: str | None, schema: pa.Schema, option: str) -> Column | None:
    if name is None:
        return None
    column = Column.find(name, schema, option)
    if pa.types.is_nested(column.type):
        raise DataError(
            f"Column {name!r} holds {column.type}. For {option}, name a column of single values."
        )
    return column
