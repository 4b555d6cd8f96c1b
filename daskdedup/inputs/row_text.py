"""The text of a row, from columns that each hold a string, a list of strings or a chat."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskdedup.errors import DataError
from daskdedup.files.formats.json_encode import join
from daskdedup.files.tables import TEXTS, cast_table, without_views
from daskdedup.inputs import nested
from daskdedup.inputs.chats import ChatReader, is_message
from daskdedup.inputs.columns import Column
from daskdedup.inputs.literals import literals
from daskdedup.inputs.nested import TEXT, Children, Strings
from daskdedup.inputs.values import plain_type, storage_of, texts_of
from daskdedup.methods.core.documents import Documents
from daskdedup.text.arrow import as_texts, is_text, offsets_of, widen

SEPARATOR = pa.scalar("\n\n", TEXT)


def holds_text(kind: pa.DataType) -> bool:
    """Whether a column of this type has strings, lists of strings, or chats."""
    if nested.is_list(kind):
        return is_text(kind.value_type) or is_message(kind.value_type)
    return is_text(kind) or nested.is_json(kind)


@dataclass(frozen=True)
class RowText:
    """The columns that make a row's text, and how their strings are joined into one."""

    columns: tuple[Column, ...]
    chats: ChatReader = ChatReader()
    plain: bool = False  # whether only one string a row will do
    any_type: bool = False  # whether values that are not text are accepted, as literals
    # Whether literals within chats are told from text, and an empty string counts as a null.
    by_parts: bool = False

    @property
    def is_one_string(self) -> bool:
        """Whether the schema shows that each row has a single string."""
        kind = self.columns[0].type
        return len(self.columns) == 1 and is_text(kind) and not pa.types.is_null(kind)

    @property
    def inputs(self) -> list[str]:
        """The top-level columns that it reads."""
        return list(dict.fromkeys(column.path[0] for column in self.columns))

    def documents(self, table: pa.Table, validated: bool = False) -> Documents:
        """Make a document of each row, by joining its strings with blank lines between them.

        A row without any string has a null text, and one with only empty strings an empty text.
        `validated` says that the table's strings are known to be UTF-8.
        """
        values = [column.get(table) for column in self.columns]
        if self.plain or (len(values) == 1 and not self._has_fields(values[0])):
            return Documents.of(texts_of(self.columns[0], table, validated))
        fields = [self._fields(*each) for each in zip(self.columns, values, strict=True)]
        texts = [pc.binary_join(_texts_of(each), SEPARATOR) for each in fields]
        joined = texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, SEPARATOR)
        bounds = [each.offsets.to_numpy() for each in fields]
        ends = [offsets_of(each.values.field("text")) for each in fields]
        size = sum(np.diff(end[bound]) for end, bound in zip(ends, bounds, strict=True))
        if len(rows := np.flatnonzero(size == 0)):
            absent = sum(np.diff(bound)[rows] for bound in bounds) == 0
            empty = pa.array([""] * len(rows), TEXT, mask=absent)
            joined = pc.replace_with_mask(joined, size == 0, empty)
        if self.by_parts and len(fields) > 1:
            fields = list(map(_without_empty, fields))
        return Documents.of(as_texts(joined), fields=tuple(fields))

    def _has_fields(self, values: pa.ChunkedArray) -> bool:
        """Whether a single column holds lists, JSON or literals, and not just plain strings."""
        if _has_elements(values.type) or not self.any_type:
            return _has_elements(values.type)
        is_strings = plain_type(values.type) in TEXTS or values.null_count == len(values)
        return not (
            is_strings or (is_text(values.type) and not nested.scalars(values).literal.any())
        )

    def _fields(self, column: Column, chunks: pa.ChunkedArray) -> pa.LargeListArray:
        if chunks.null_count == len(chunks):  # pandas makes floats of those
            chunks = pa.chunked_array([pa.nulls(len(chunks))])
        if not (self.any_type or holds_text(chunks.type)):
            raise DataError(f"Column {str(column)!r} holds {chunks.type}, not text.")
        table = pa.table([chunks], ["values"])
        values = cast_table(table, without_views(table.schema))[0]
        try:
            roles, said = self._strings(values)
        except DataError as error:
            raise DataError(f"Column {str(column)!r}: {error}") from None
        offsets = said.owners.searchsorted(np.arange(len(values) + 1))
        parts = [roles, said.texts, pa.array(said.literal)]
        fields = pa.StructArray.from_arrays(parts, ["role", "text", "literal"])
        return pa.LargeListArray.from_arrays(offsets, fields)

    def _strings(self, values: pa.ChunkedArray) -> tuple[pa.LargeStringArray, Strings]:
        """The role of each string in the values, which is empty outside chats, and the strings."""
        if not holds_text(values.type):
            said = literals(values)
        elif is_message((messages := _messages(values)).values.type):
            roles, said = self.chats.read(messages.values)
            return roles, messages.lift(said._replace(literal=said.literal & self.by_parts))
        elif self.any_type:
            said = messages.lift(nested.scalars(messages.values))
        else:
            said = Strings.of(messages.owners, widen(messages.values))
        return pa.repeat(pa.scalar("", TEXT), len(said.owners)), said


def _without_empty(fields: pa.LargeListArray) -> pa.LargeListArray:
    """Empty each row's list that holds nothing but an empty string, so that it equals a null."""
    offsets, (roles, texts, _) = fields.offsets.to_numpy(), fields.values.flatten()
    kept = np.diff(offsets_of(roles)) + np.diff(offsets_of(texts)) > 0
    kept |= (np.diff(offsets) > 1).repeat(np.diff(offsets))
    if kept.all():
        return fields
    return pa.LargeListArray.from_arrays(
        np.r_[0, kept.cumsum()][offsets], fields.values.filter(kept)
    )


def _has_elements(kind: pa.DataType) -> bool:
    return nested.is_list(kind) or nested.is_json(kind)


def _messages(values: pa.ChunkedArray) -> Children:
    """The messages or strings in each row's list. A value that is no list is a list of one."""
    if not _has_elements(values.type):
        return Children(np.arange(len(values)), values)
    if nested.is_json(values.type):
        texts = widen(storage_of(values))
        lists = pc.if_else(pc.match_substring_regex(texts, r"^\s*\["), texts, join("[", texts, "]"))
        values = pa.chunked_array([lists]).cast(pa.json_(TEXT))
    return nested.elements(values) or Children(np.zeros(0, np.intp), pa.chunked_array([], TEXT))


def _texts_of(fields: pa.LargeListArray) -> pa.LargeListArray:
    return pa.LargeListArray.from_arrays(fields.offsets, fields.values.field("text"))
