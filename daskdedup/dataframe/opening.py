"""Makes a step from its specification: finds its columns, and opens all that its options name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from daskdedup.dataframe.benchmarks import read_benchmarks
from daskdedup.dataframe.file_sizes import configured_sizes
from daskdedup.dataframe.specs import StepSpec
from daskdedup.engine import private
from daskdedup.engine.graph.dask_source import FrameSource
from daskdedup.engine.step import Against, OtherData, Ranking, ReferenceLabels, Step, versions_here
from daskdedup.errors import DataError
from daskdedup.files.batch import RECORD
from daskdedup.files.read.other_files import OtherFiles
from daskdedup.files.storage.location import Location
from daskdedup.files.storage.urls import refuse_ambiguous
from daskdedup.inputs.arguments import names_files
from daskdedup.inputs.chats import ChatReader
from daskdedup.inputs.columns import Column
from daskdedup.inputs.frames import frame_of
from daskdedup.inputs.reader import DocumentReader
from daskdedup.inputs.roles import roles_in
from daskdedup.inputs.row_text import RowText, holds_text
from daskdedup.inputs.sources import FileSource, Source, TableSource
from daskdedup.inputs.vectors import RowVector, holds_vectors
from daskdedup.methods.core.method import Input
from daskdedup.methods.core.references import INDEXED
from daskdedup.stored.index import Index
from daskdedup.stored.settings import TextSettings
from daskdedup.text.arrow import is_text


def open_step(spec: StepSpec, schema: pa.Schema) -> tuple[Step, list[Location]]:
    """The step for rows of this `schema`, and the files and folders that its benchmarks are in."""
    method, options, storage = spec.method, spec.options, spec.access.storage_options
    refuse_ambiguous(storage, spec.paths)
    step = Step(
        method=method,
        reader=_reader(spec, options.columns, "column", schema),
        id_column=_flat(options.id_column, schema, "id_column"),
        ranking=_ranking(spec, schema),
        versions=versions_here(method),
    )
    if options.roles and _only_strings(step.reader.content.columns):
        raise DataError(
            f"roles needs a column of chat messages, but {options.column!r} has strings."
        )
    if step.edits:
        _require_editable(step.reader.content.columns[0])
    indexes = _indexes(spec, TextSettings.of(step.reader.content))
    label, against = (None, None) if options.against is None else _against(spec, step)
    if "vectors" in method.supports and not method.usage.has_vectors:
        parts = _text_parts([step, against.step] if against else [step])
        method = replace(method, usage=replace(method.usage, text_parts=parts))
        against = against and against._replace(step=replace(against.step, method=method))
    benchmarks, locations = read_benchmarks(
        options.benchmark_sources, storage, reading=spec.reading
    )
    sizes = tuple((each.name, each.items) for each in benchmarks)
    named = zip(spec.indexes, indexes, strict=True)
    references = ReferenceLabels(label, tuple((str(part.root), each.first) for part, each in named))
    return replace(
        step,
        method=replace(method, usage=replace(method.usage, benchmarks=sizes)) if sizes else method,
        other=OtherData(against, indexes, benchmarks),
        references=references,
        guards_overlap=bool(references) and not options.expect_overlap,
        settings=spec.settings(
            against=label,
            index=tuple(location for location, _ in references.indexes),
            benchmarks=tuple(f"{each.name}: {each.origin}" for each in benchmarks),
        ),
    ), locations


def _reader(spec: StepSpec, names: Sequence[str], option: str, schema: pa.Schema) -> DocumentReader:
    """The reader of a corpus whose content is in the columns `names`, which `option` gives."""
    options, labels = spec.options, None
    content = _content(spec, names, option, schema)
    if options.language_column is not None:
        labels = Column.find(options.language_column, schema, "language_column")
        _require_type(labels, schema, "language_column", is_text)
    return DocumentReader(content, _flat(options.group_by, schema, "group_by"), labels)


def _content(
    spec: StepSpec, names: Sequence[str], option: str, schema: pa.Schema
) -> RowText | RowVector:
    method, options = spec.method, spec.options
    if method.usage.has_vectors and option == "column":
        option = "vector_column"
    columns = Column.find_all(names, schema, option)
    if method.reads is Input.VECTOR or method.usage.has_vectors:
        _require_type(columns[0], schema, option, holds_vectors, "lists of numbers")
        return RowVector((columns[0],))
    any_type = method.reads in (Input.PARTS, Input.FIELDS)
    # A method that measures similarity has nothing to measure in plain numbers alone.
    needs_text = method.reads is Input.PARTS and all(_is_number(each.type) for each in columns)
    for column in columns if needs_text or not any_type else ():
        _require_type(column, schema, option, holds_text)
    plain = spec.cuts or method.reads is Input.STRING
    if method.reads is Input.URL:
        _require_type(columns[0], schema, option, is_text, "URLs")
        return RowText(columns, plain=True)
    if plain and not is_text(columns[0].type):
        raise DataError(
            f"{method.name} edits one string a row, but {names[0]!r} holds lists. Name "
            "another column, or use a method that removes whole rows, such as minhash."
        )
    chats = ChatReader(
        roles_in(options.roles), frozenset(method.ignored_roles), frozenset(options.ignore_field)
    )
    return RowText(columns, chats, plain, any_type, by_parts=any_type and options.parts)


def _text_parts(steps: Iterable[Step]) -> tuple[int, ...]:
    """The parts that any of `steps` may find in a row. A column of strings has no second one."""
    parts = {
        2 * place + side
        for step in steps
        for place, column in enumerate(step.reader.content.columns)
        for side in range(1 if _only_strings([column]) else 2)
    }
    return tuple(sorted(parts))


def _ranking(spec: StepSpec, schema: pa.Schema) -> Ranking | None:
    keep, scores = spec.options.keep, _flat(spec.options.score_column, schema, "keep's column")
    if scores and getattr(scores.type, "ordered", False):
        raise DataError(f"{keep!r} would ignore the order of categories. Pass their codes.")
    descending = not str(keep).startswith("min:")
    return Ranking(scores, descending) if spec.method.usage.ranked else None


def _indexes(spec: StepSpec, text: TextSettings) -> tuple[Index, ...]:
    indexes: list[Index] = []
    for part in spec.indexes:
        first = indexes[-1].end if indexes else INDEXED
        indexes.append(Index.open(part.folder, spec.method, text, spec.options.trust_index, first))
    return tuple(indexes)


def _against(spec: StepSpec, step: Step) -> tuple[str, Against]:
    """Open the corpus in `against`, and return a name for it to show the user, and the corpus.

    It need not have the step's `id_column`, nor the column by which `keep` ranks.
    """
    options = spec.options
    fields = [*options.against_columns, *filter(None, [options.group_by, options.language_column])]
    ids = [options.id_column] if options.id_column else []
    label, source = _open_source(spec, fields, ids)
    has_ids = options.id_column in set(map(str, Column.all(source.schema)))
    try:
        reader = _reader(spec, options.against_columns, "against_column", source.schema)
        id_column = _flat(options.id_column if has_ids else None, source.schema, "id_column")
    except DataError as error:
        raise DataError(f"{label}: {error}") from None
    return label, Against(source, replace(step, reader=reader, id_column=id_column, ranking=None))


def _open_source(
    spec: StepSpec, fields: Sequence[str], optional: Sequence[str]
) -> tuple[str, Source]:
    """Open `against` as a source, and return a name for it to show the user, and the source.

    Only the columns in `fields` will be read, and those in `optional` if it has them.
    """
    corpus, storage = spec.options.against, spec.access.storage_options
    if private.is_dask_frame(corpus):
        pipeline = private.expressions.pipeline_of(corpus)
        unchanged = pipeline and not pipeline.steps
        return "the other corpus", pipeline.source if unchanged else FrameSource(corpus)
    if not (names_files(corpus) or isinstance(corpus, Mapping)):
        return "the other corpus", TableSource(frame_of(corpus).table([*fields, *optional]))
    files = OtherFiles.of(corpus)
    opened = files.open(fields, spec.reading, storage, configured_sizes(), "against_column")
    with suppress(DataError):
        opened = opened.with_records([*fields, *optional]) if optional else opened
    label = str(opened.sources[0]) + " and others" * (len(files.urls) > 1)
    return label, FileSource(opened)


def _is_number(kind: pa.DataType) -> bool:
    """Whether it is a number, a boolean or a time."""
    return bool(pa.types.is_primitive(kind)) and not pa.types.is_null(kind)


def _only_strings(columns: Iterable[Column]) -> bool:
    return all(is_text(each.type) and not pa.types.is_null(each.type) for each in columns)


def _require_editable(column: Column) -> None:
    if len(column.path) > 1 and pa.types.is_null(column.type):
        raise DataError(
            f"Cannot edit {str(column)!r} inside Python objects without altering their other "
            "values. Give the column an Arrow struct type, or pass mark=True."
        )


def _require_type(
    column: Column,
    schema: pa.Schema,
    option: str,
    fits: Callable[[pa.DataType], bool],
    wanted: str = "text",
) -> None:
    """Raise unless `fits` accepts the type of a column of `schema`.

    The error names the `option` that gave the column, and says that it must hold `wanted`.
    """
    if not fits(column.type):
        others = [repr(str(each)) for each in Column.all(schema) if fits(each.type)]
        cure = f"Set {option} to one of: {', '.join(others)}."
        if RECORD in schema.names:  # the records' other fields were not parsed
            cure = (
                f"Set {option} to a field that holds {'strings' if wanted == 'text' else wanted}."
            )
        elif not others:
            cure = f"No column holds {wanted}."
        raise DataError(f"Column {str(column)!r} holds {column.type}, not {wanted}. {cure}")


def _flat(name: str | None, schema: pa.Schema, option: str) -> Column | None:
    """Find the column that `option` names, or return None if `name` is None.

    Raises if the column holds lists or structs.
    """
    if name is None:
        return None
    column = Column.find(name, schema, option)
    if pa.types.is_nested(column.type):
        raise DataError(
            f"Column {name!r} holds {column.type}. For {option}, name a column of single values."
        )
    return column
