"""Finds the columns by which a job accounts for its rows: the text, the counts and breakdowns."""

from dataclasses import replace

import pyarrow as pa

from daskdedup.dataframe.options import OutputOptions
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.engine.output.breakdown import Breakdown
from daskdedup.engine.output.last_pass import Accounts
from daskdedup.engine.step import Step
from daskdedup.errors import DataError, OptionError
from daskdedup.inputs.columns import Column
from daskdedup.inputs.row_text import RowText, holds_text
from daskdedup.methods.core.method import Input
from daskdedup.text.arrow import is_text

TEXT = "text"
HOST = "host:"


def accounts_of(pipeline: Pipeline, options: OutputOptions) -> Accounts:
    """What the last pass of `pipeline` is to count. Raises if `options` do not fit its columns."""
    for name in ("count_column", "breakdown") if pipeline.feeders else ():
        if getattr(options, name):
            raise OptionError(
                f"{name} needs the methods to follow one another, and write to follow them. Do "
                "other Dask operations first."
            )
    if options.count_column is not None:
        _require_countable(options.count_column, pipeline)
    breakdowns = (_breakdown(name, pipeline.source.schema) for name in options.breakdown)
    return Accounts(text_of(pipeline), options.count_column, tuple(breakdowns))


def needed_columns(options: OutputOptions) -> list[str]:
    """The columns that the input must have for its accounts."""
    return [name.removeprefix(HOST) for name in options.breakdown]


def optional_columns(options: OutputOptions) -> list[str]:
    """The columns that the accounts use if the input has them."""
    return [TEXT, *filter(None, [options.count_column])]


def text_of(pipeline: Pipeline) -> RowText | None:
    """The columns in which the job measures its documents, or None if it has no text.

    They are the columns that steps cut, or else `text`, or else the columns of the last step that
    reads text. A step on URLs counts only if no other step reads text.
    """
    schema = pipeline.source.schema
    steps = [
        (step, content)
        for step in pipeline.steps
        if isinstance(content := step.reader.content, RowText)
        and set(content.inputs) <= set(schema.names)
    ]
    columns = tuple(dict.fromkeys(content.columns[0] for step, content in steps if step.cuts))
    if not columns and TEXT in schema.names and holds_text(schema.field(TEXT).type):
        columns = (Column.find(TEXT, schema, "column"),)
    if columns:
        same = (content for _, content in steps if content.columns == columns)
        return next(same, RowText(columns, any_type=True))
    by_content = sorted(steps, key=lambda each: each[0].method.reads is not Input.URL)
    return by_content[-1][1] if steps else None


def _breakdown(name: str, schema: pa.Schema) -> Breakdown:
    column = Column.find(name.removeprefix(HOST), schema, "breakdown")
    by_host = name.startswith(HOST)
    fits = is_text(column.type) if by_host else not pa.types.is_nested(column.type)
    if not fits:
        raise DataError(
            f"Column {str(column)!r} holds {column.type}. For breakdown, name a column of "
            f"{'URLs' if by_host else 'single values'}."
        )
    return Breakdown(name, column, by_host)


def _require_countable(name: str, pipeline: Pipeline) -> None:
    read = {column.path[0] for step in pipeline.steps for column in _not_counts(step)}
    if not name or name in read or name in (field.name for field in pipeline.added):
        raise OptionError(f"A step reads or adds {name!r}. Give count_column another name.")
    schema = pipeline.source.schema
    if name in schema.names and pa.types.is_nested(kind := schema.field(name).type):
        raise DataError(f"Column {name!r} holds {kind}, not counts. Name another count_column.")


def _not_counts(step: Step) -> list[Column]:
    """The columns that `step` reads and that counts must not overwrite.

    That of `keep="max:COLUMN"` is not among them, since it may be the counts of an earlier job.
    """
    if step.ranking and step.ranking.descending:
        step = replace(step, ranking=None)
    return [*step.reader.content.columns, *step.other_columns]
