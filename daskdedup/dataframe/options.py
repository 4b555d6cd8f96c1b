"""Checks the options that all methods share against a frame's columns, and makes a step of them."""

import inspect
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike

import pyarrow as pa
from dask.tokenize import tokenize

from daskdedup.dataframe.checkpoints import Checkpoints
from daskdedup.dataframe.columns import Column
from daskdedup.dataframe.step import Step
from daskdedup.errors import DataError, OptionError, OptionTypeError
from daskdedup.files.corpus import RECORD
from daskdedup.files.location import StorageOptions, Url, locate
from daskdedup.methods.base import Method
from daskdedup.methods.election import Rule
from daskdedup.stored.index import Index
from daskdedup.text.arrow import is_text


def make_step(
    method: Method,
    schema: pa.Schema,
    *,
    column: str,
    mark: bool,
    threshold: float | None = None,
    language_column: str | None = None,
    keep: str | None = None,
    id_column: str | None = None,
    group_by: str | None = None,
    index: Url | Iterable[Url] | None = None,
    index_only: bool = False,
    trust_index: bool = False,
    work_dir: Url | None,
    storage_options: StorageOptions,
) -> Step:
    if not isinstance(index, PathLike | Iterable | None):
        raise OptionTypeError(f"index must be a path, a URL or a list of them, not {index!r}.")
    urls = [index] if isinstance(index, str | PathLike) else list(index or ())
    for name, value in {"mark": mark, "index_only": index_only, "trust_index": trust_index}.items():
        if not isinstance(value, bool):
            raise OptionTypeError(f"{name} must be True or False, not {value!r}.")
    if id_column is not None and not mark:
        raise OptionError("id_column adds a column that names each survivor, so it needs mark.")
    if group_by is not None and urls:
        raise OptionError("An index knows no groups. Give either group_by or index.")
    if index_only and not urls:
        raise OptionError("index_only removes only what matches an index. Give one with index.")

    method = replace(method, grouped=group_by is not None)
    rule = None if keep is None and id_column is None else Rule.parse(keep)
    step = Step(
        method=method,
        column=_text(column, schema, "column"),
        mark=mark,
        threshold=None if threshold is None else float(threshold),
        language_column=None
        if language_column is None
        else _text(language_column, schema, "language_column"),
        group_by=_flat(group_by, schema, "group_by"),
        rule=rule,
        score_column=_flat(rule.column if rule else None, schema, "keep's column"),
        id_column=_flat(id_column, schema, "id_column"),
        indexes=tuple(
            Index.open(url, method, trust=trust_index, storage_options=storage_options)
            for url in urls
        ),
        index_only=index_only,
    )
    if step.edits and len(step.column.path) > 1 and pa.types.is_null(step.column.type):
        raise DataError(
            f"Cannot edit {column!r} inside Python objects without altering their other values. "
            "Give the column an Arrow struct type, or pass mark=True."
        )
    if step.score_column and getattr(step.score_column.type, "ordered", False):
        raise DataError(f"{keep!r} would ignore the order of categories. Pass their codes instead.")
    step = replace(step, versions=step.versions_here())
    if work_dir is None:
        return step
    settings = tokenize(
        method, step.versions, _source(step.tokenizers and step.tokenizers.language)
    )
    return replace(step, checkpoints=Checkpoints(locate(work_dir, storage_options), settings))


def _source(tokenizer: object) -> str:
    """The code of a tokenizer object's class, which its pickle may only name."""
    try:
        return inspect.getsource(type(tokenizer))
    except (OSError, TypeError):  # a language code, or a class that is pickled with its code
        return ""


def _text(name: str, schema: pa.Schema, option: str) -> Column:
    column = Column.find(name, schema, option)
    if not is_text(column.type):
        texts = [repr(str(each)) for each in Column.all(schema) if is_text(each.type)]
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
