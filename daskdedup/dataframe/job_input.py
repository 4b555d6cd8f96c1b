"""Opens the input of a job so that it parses no more than the job needs.

Records that are written in their own format, such as JSON Lines, keep their bytes. Only the fields
that the steps name have to be parsed then.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from daskdedup.dataframe.accounts import needed_columns, optional_columns
from daskdedup.dataframe.file_sizes import configured_sizes
from daskdedup.dataframe.options import JobOptions
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.dataframe.specs import StepSpec
from daskdedup.engine import private
from daskdedup.errors import OptionError
from daskdedup.files import formats
from daskdedup.files.batch import RECORD
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.read.options import ReadOptions
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.storage.location import StorageOptions
from daskdedup.inputs.arguments import names_files
from daskdedup.inputs.columns import Column
from daskdedup.inputs.sources import FileSource
from daskdedup.options import build, names_of, options_of


def open_input(
    inputs: Any, specs: Sequence[StepSpec], options: JobOptions, storage_options: StorageOptions
) -> tuple[Pipeline, list[str] | None]:
    """Open `inputs` and the steps in `specs`, and return their pipeline and the columns to write.

    None stands for all columns.
    """
    as_records = not options.format or formats.named(options.format).keeps_records
    fields = list(dict.fromkeys([*_fields(specs), *needed_columns(options)]))
    optional = optional_columns(options)
    if names_files(inputs):
        corpus = open_corpus(
            inputs,
            format=options.input_format,
            columns=options.select or None,
            rename=options.rename,
            options=build(TextOptions, vars(options)),
            storage_options=storage_options,
            records=fields if as_records else None,
            untyped=(untyped := _untyped(specs, options)),
            unreadable="advise" if options.rejected is None else "skip",
            sizes=configured_sizes(),
        )
        if as_records and (more := corpus.having(set(optional) - set(fields))):
            corpus = corpus.with_records([*fields, *more], untyped)
        return Pipeline(FileSource(corpus)).then(*specs), None
    specs = [replace(spec, reading=build(ReadOptions, vars(options))) for spec in specs]
    used = names_of(ReadOptions) if any(spec.options.other_paths for spec in specs) else ()
    for name, _, value, spec in options_of(options):
        if spec.section == "Input" and name not in used and value != getattr(JobOptions, name):
            raise OptionError(f"{name} is for files. For a frame, tell its reader.")
    if not private.is_dask_frame(inputs):
        writes = options.output is not None or options.removed is not None
        return Pipeline.of(inputs, None if writes else [*fields, *optional]).then(*specs), None
    pipeline, columns = _of_lazy_frame(inputs, specs)
    if as_records:
        return _with_records(pipeline, columns, [*needed_columns(options), *optional])
    return pipeline, columns


def _of_lazy_frame(frame: Any, specs: Sequence[StepSpec]) -> tuple[Pipeline, list[str] | None]:
    """Return the pipeline of a Dask frame followed by `specs`, and the columns to write, or None.

    If the frame only selects columns from one of our pipelines on files, and there are no `specs`,
    that pipeline is returned. The output can then still mirror the input's files.
    """
    if frame.columns.empty:
        raise OptionError("The frame has no columns, so there is nothing to write.")
    pipeline, whole = Pipeline.of(frame), private.expressions.pipeline_of(frame)
    if whole and whole is not pipeline and whole.reads_files and not specs:
        return whole, list(frame.columns)
    return pipeline.then(*specs), None


def _with_records(
    pipeline: Pipeline, columns: list[str] | None, counted: list[str]
) -> tuple[Pipeline, list[str] | None]:
    """Return `pipeline` so that it keeps the bytes of its files' records, if that is possible.

    `columns` are those to write, or None for all. They are returned too, with the column of the
    records' bytes if the writer needs it. The `counted` columns are parsed too, if they exist.
    """
    source = pipeline.source
    # After a choice of columns, files of several formats must all be written with those columns.
    if not isinstance(source, FileSource) or (columns and len(source.corpus.formats) > 1):
        return pipeline, columns
    fields, added = list[str](), set[str]()
    for step in pipeline.steps:
        named = map(str, (*step.reader.content.columns, *step.other_columns))
        fields += (name for name in named if name not in added)
        added |= {field.name for field in step.added.values()}
    fields += (name for name in columns or () if name in source.schema.names)
    fields += (str(each) for each in Column.all(source.schema) if str(each) in counted)
    corpus = source.corpus.with_records(list(dict.fromkeys(fields)))
    if columns and corpus.formats[0].uses_records(columns) and RECORD in corpus.schema.names:
        columns = [*columns, RECORD]  # from which the writer can tell what a method has changed
    return replace(pipeline, source=FileSource(corpus)), columns


def _untyped(specs: Sequence[StepSpec], options: JobOptions) -> set[str]:
    """The columns whose numbers may be read as text, which is quicker: scores, counts and ids.

    An id needs its type if it may become a mark, or be compared with that of an index.
    """
    untyped, typed = {options.count_column}, set(needed_columns(options))
    for step in (spec.options for spec in specs):
        untyped |= {step.score_column, step.id_column}
        typed.update(step.columns, filter(None, [step.group_by, step.language_column]))
        if step.id_column and (step.mark or step.index or options.save_index is not None):
            typed.add(step.id_column)
    return set(filter(None, untyped)) - typed


def _fields(specs: Sequence[StepSpec]) -> list[str]:
    """The columns that the steps name, except for those that an earlier step adds."""
    named: list[str] = []
    added: set[str] = set()
    for spec in specs:
        named += (name for name in spec.options.named_columns if name not in added)
        added |= spec.added_columns
    return list(dict.fromkeys(named))
