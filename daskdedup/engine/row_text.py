"""The text of a row, from columns that each hold a string, a list of strings or a chat."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.hashing.digests import xxh128
from daskdedup.engine.columns import Column
from daskdedup.engine.values import storage_of, texts_of
from daskdedup.errors import DataError
from daskdedup.files.tables import cast_table, without_views
from daskdedup.methods.documents import Documents
from daskdedup.methods.roles import refuse_misspelt, role_of
from daskdedup.text.arrow import as_texts, is_text, offsets_of, widen

TEXT = pa.large_string()
SEPARATOR = pa.scalar("\n\n", TEXT)

MESSAGE_KEYS = ("role", "content"), ("from", "value")
# What else a message may say. Any other field, such as a time or a weight, is only about it.
SPOKEN_KEYS = "reasoning_content", "reasoning", "thinking", "tool_calls", "function_call"
UNSPOKEN_KEYS = "type", "id"  # of a part or a call itself, and not of its arguments


def holds_text(kind: pa.DataType) -> bool:
    if not _is_list(kind):
        return is_text(kind)
    return is_text(kind.value_type) or _message_keys(kind.value_type) is not None


@dataclass(frozen=True)
class RowText:
    columns: tuple[Column, ...]
    roles: frozenset[str] = frozenset()  # those that count, if not all but the `ignored`
    ignored: frozenset[str] = frozenset({"system"})
    plain: bool = False  # whether only one string a row will do

    @property
    def inputs(self) -> list[str]:
        """The top-level columns that it reads."""
        return list(dict.fromkeys(column.path[0] for column in self.columns))

    def documents(self, table: pa.Table, validated: bool = False) -> Documents:
        """A row without any field has a null text, and one with only empty ones an empty text."""
        values = [column.get(table) for column in self.columns]
        if self.plain or (len(values) == 1 and not _is_list(values[0].type)):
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
        return Documents.of(as_texts(joined), fields=tuple(fields))

    def _fields(self, column: Column, chunks: pa.ChunkedArray) -> pa.LargeListArray:
        if chunks.null_count == len(chunks):  # pandas makes floats of those
            chunks = pa.chunked_array([pa.nulls(len(chunks))])
        if not holds_text(chunks.type):
            raise DataError(f"Column {str(column)!r} holds {chunks.type}, not text.")
        table = pa.table([chunks], ["values"])
        values = cast_table(table, without_views(table.schema))[0]
        owners, items = np.arange(len(values)), values
        if _is_list(values.type):
            owners, items = _flatten(values)
        if keys := _message_keys(items.type):
            roles, said = self._messages(items, *keys)
        else:
            said = _Strings.of(items)
            roles = pa.repeat(pa.scalar("", TEXT), len(said.owners))
        offsets = owners[said.owners].searchsorted(np.arange(len(values) + 1))
        parts = pa.StructArray.from_arrays([roles, said.texts], ["role", "text"])
        return pa.LargeListArray.from_arrays(offsets, parts)

    def _messages(
        self, messages: pa.ChunkedArray, role_key: str, content_key: str
    ) -> tuple[pa.LargeStringArray, "_Strings"]:
        """What the messages that count say, and for each piece of that its role."""
        written = widen(pc.struct_field(messages, [role_key])).fill_null("").dictionary_encode()
        names = [role_of(name.decode(errors="replace")) for name in _bytes_of(written.dictionary)]
        refuse_misspelt(self.roles, names)
        counts = [name in self.roles if self.roles else name not in self.ignored for name in names]
        codes = written.indices.to_numpy()
        keys = [key for key in SPOKEN_KEYS if key in messages.type.names]
        more = (_parts(pc.struct_field(messages, [key])).named(key) for key in keys)
        said = _Strings.merge([_parts(pc.struct_field(messages, [content_key])), *more])
        if not all(counts):
            said = said.filter(np.array(counts)[codes[said.owners]])
        return pa.array(names, TEXT).take(codes[said.owners]), said


class _Strings(NamedTuple):
    """Strings that are not null, each with the ascending position of the value that it is from."""

    owners: NDArray[np.intp]
    texts: pa.LargeStringArray

    @classmethod
    def of(cls, values: pa.ChunkedArray) -> Self:
        strings = cls(np.arange(len(values)), widen(values))
        return strings.filter(values.is_valid().to_numpy()) if values.null_count else strings

    @classmethod
    def merge(cls, parts: Iterable[Self]) -> Self:
        found = [part for part in parts if len(part.owners)]
        if len(found) < 2:
            return found[0] if found else cls(np.zeros(0, np.intp), pa.array([], TEXT))
        owners, texts = np.concatenate([p.owners for p in found]), [p.texts for p in found]
        order = owners.argsort(kind="stable")
        return cls(owners[order], pa.concat_arrays(texts).take(order))

    def filter(self, mask: NDArray[np.bool_]) -> Self:
        return type(self)(self.owners[mask], self.texts.filter(mask))

    def named(self, names: str | pa.Array) -> Self:
        """Each text after its name, so that {"from": 1} differs from {"to": 1}."""
        names = pa.scalar(names, TEXT) if isinstance(names, str) else names.cast(TEXT)
        texts = pc.binary_join_element_wise(names, self.texts, pa.scalar(": ", TEXT))
        return type(self)(self.owners, texts)


def _parts(values: pa.ChunkedArray) -> _Strings:
    """A message's content or its calls. A part that is only text equals that text."""
    if _is_list(values.type):
        owners, items = _flatten(values)
        inner = _parts(items)
        return inner._replace(owners=owners[inner.owners])
    if not pa.types.is_struct(values.type):
        return _leaves(values)
    names = sorted(set(values.type.names).difference(UNSPOKEN_KEYS))
    found = {name: _leaves(pc.struct_field(values, [name])) for name in names}
    return _Strings.merge(each if n == "text" else each.named(n) for n, each in found.items())


def _leaves(values: pa.ChunkedArray) -> _Strings:
    """All that nested values hold, so that chats differ if their images or their calls do."""
    kind = values.type
    if isinstance(kind, pa.BaseExtensionType):
        return _leaves(storage_of(values))
    if pa.types.is_map(kind):
        return _leaves(values.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    if _is_list(kind):
        owners, items = _flatten(values)
        inner = _leaves(items)
        lists = owners[inner.owners]
        places = pa.array(inner.owners - owners.searchsorted(lists))
        return inner.named(places)._replace(owners=lists)
    if pa.types.is_struct(kind):
        names = sorted(kind.names)
        return _Strings.merge(_leaves(pc.struct_field(values, [n])).named(n) for n in names)
    strings = _Strings.of(values if is_text(kind) else values.cast(TEXT))
    if kind in (pa.binary(), pa.large_binary()):  # such as an image
        return strings._replace(texts=pa.array(xxh128(strings.texts)[:, 0].copy()).cast(TEXT))
    return strings


def _flatten(lists: pa.ChunkedArray) -> tuple[NDArray[np.intp], pa.ChunkedArray]:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    # Arrow cannot flatten a chunk without items if they are of an extension type, such as JSON.
    filled = [each for each in lists.chunks if pc.max(pc.list_value_length(each)).as_py()]
    items = pa.chunked_array([each.flatten() for each in filled], lists.type.value_type)
    return np.arange(len(lists)).repeat(lengths), items


def _texts_of(fields: pa.LargeListArray) -> pa.LargeListArray:
    return pa.LargeListArray.from_arrays(fields.offsets, fields.values.field("text"))


def _bytes_of(strings: pa.LargeStringArray) -> list[bytes]:
    return list(strings.view(pa.large_binary()).to_pylist())


def _is_list(kind: pa.DataType) -> bool:
    return hasattr(kind, "value_field") and not pa.types.is_map(kind)


def _message_keys(kind: pa.DataType) -> tuple[str, str] | None:
    names = kind.names if pa.types.is_struct(kind) else ()
    found = (keys for keys in MESSAGE_KEYS if set(keys) <= set(names))
    return next((keys for keys in found if is_text(kind.field(keys[0]).type)), None)
