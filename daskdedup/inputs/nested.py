"""Reads nested values one level at a time, whether they are Arrow's types or JSON text.

A value gives the same strings in either form, so a chat has the same text in every file format.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_128_intdigest

from daskdedup.files.formats import json_columns
from daskdedup.inputs.values import as_strings, storage_of
from daskdedup.text.arrow import is_text, widen

TEXT = pa.large_string()

Positions = NDArray[np.intp]


class Strings(NamedTuple):
    """The strings found inside an array of nested values. None of them is null.

    A string's owner is the position, in that array, of the value that holds it.
    """

    owners: Positions  # for each string, the position of the value that holds it. Ascending
    texts: pa.LargeStringArray
    literal: NDArray[np.bool_]  # whether each stands for a value that is not text

    @classmethod
    def of(cls, owners: Positions, texts: pa.LargeStringArray) -> Self:
        """Those of `texts` that are not null, as text."""
        strings = cls(owners, texts, np.zeros(len(owners), np.bool_))
        return strings.filter(np.asarray(texts.is_valid())) if texts.null_count else strings

    @classmethod
    def merge(cls, parts: Iterable[Self]) -> Self:
        """Unite `parts` found in one array, sorted by the position of each string's value there.

        The strings from one value keep the order of `parts`.
        """
        found = [part for part in parts if len(part.owners)]
        if len(found) < 2:
            return found[0] if found else cls.of(np.zeros(0, np.intp), pa.array([], TEXT))
        owners, texts = np.concatenate([p.owners for p in found]), [p.texts for p in found]
        order = owners.argsort(kind="stable")
        literal = np.concatenate([part.literal for part in found])
        return cls(owners[order], pa.concat_arrays(texts).take(order), literal[order])

    def filter(self, mask: NDArray[np.bool_]) -> Self:
        return type(self)(self.owners[mask], self.texts.filter(mask), self.literal[mask])

    def as_literals(self) -> Self:
        return self._replace(literal=np.ones_like(self.literal))

    def named(self, names: str | pa.Array) -> Self:
        """Return the strings as "name: string", so that {"from": 1} differs from {"to": 1}.

        `names` is one name for all. Or it has a name for each value of the array in which the
        strings were found, and each string gets the name of the value that holds it.
        """
        prefix = pa.scalar(names, TEXT) if isinstance(names, str) else names.take(self.owners)
        texts = pc.binary_join_element_wise(prefix, self.texts, pa.scalar(": ", TEXT))
        return self._replace(texts=texts)


class Children(NamedTuple):
    """The elements or members of an array of lists or objects, each with its parent's position."""

    owners: Positions  # for each child, the position of its list or object. Ascending
    values: pa.ChunkedArray

    def lift(self, strings: Strings) -> Strings:
        """Return `strings`, found in these children, with their positions in the parent array."""
        return strings._replace(owners=self.owners[strings.owners])


def is_json(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.JsonType)


def is_list(kind: pa.DataType) -> bool:
    """True for every kind of Arrow list, including views and lists of fixed size."""
    return hasattr(kind, "value_field") and not pa.types.is_map(kind)


def scalars(values: pa.ChunkedArray) -> Strings:
    """The values that are neither lists nor objects, as strings."""
    if is_json(values.type):
        written = widen(storage_of(values))
        texts = json_columns.scalars(written)
        literal = ~np.asarray(pc.match_substring_regex(written, r'^\s*"').fill_null(True))
    elif pa.types.is_nested(values.type):
        return Strings.merge([])
    else:
        texts, literal = _to_strings(values)
    strings = Strings.of(np.arange(len(texts)), texts)
    return strings._replace(literal=literal[strings.owners])


def elements(values: pa.ChunkedArray) -> Children | None:
    """The elements of the values that are lists, or None if there are no elements."""
    if is_json(values.type):
        owners, items = json_columns.elements(widen(storage_of(values)))
        return Children(owners, pa.chunked_array([items])) if len(owners) else None
    if not is_list(values.type):
        return None
    lengths = pc.list_value_length(values).fill_null(0).to_numpy()
    # Arrow cannot flatten a chunk without items if they are of an extension type, such as JSON.
    filled = [each.flatten() for each in values.chunks if pc.max(each.value_lengths()).as_py()]
    owners = np.arange(len(values)).repeat(lengths)
    return Children(owners, pa.chunked_array(filled)) if filled else None


def fields(values: pa.ChunkedArray) -> dict[str, Children]:
    """For each field name in the values that are objects, that field's values. Names are sorted."""
    if pa.types.is_struct(values.type):
        owners = np.arange(len(values))
        return {
            name: Children(owners, pc.struct_field(values, [name]))
            for name in sorted(values.type.names)
        }
    if not (found := _members(values)):
        return {}
    names, members = found
    order = pc.sort_indices(names).to_numpy()
    ends = pc.run_end_encode(names.take(order))
    groups = zip(ends.values.to_pylist(), np.split(order, ends.run_ends[:-1]), strict=True)
    return {
        name: Children(members.owners[rows], members.values.take(rows)) for name, rows in groups
    }


def leaves(values: pa.ChunkedArray) -> Strings:
    """Every scalar at any depth as a string, after the names and list positions that lead to it.

    So {"a": [7]} gives "a: 0: 7".
    """
    return Strings.merge(_leaves(unwrapped(values)))


def unwrapped(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The values without an extension type around them, unless that type is JSON."""
    wrapped = isinstance(values.type, pa.BaseExtensionType) and not is_json(values.type)
    return unwrapped(storage_of(values)) if wrapped else values


def _leaves(values: pa.ChunkedArray) -> Iterator[Strings]:
    yield scalars(values)
    if items := elements(values):
        places = np.arange(len(items.owners)) - items.owners.searchsorted(items.owners)
        yield items.lift(leaves(items.values).named(pa.array(places).cast(TEXT)))
    if pa.types.is_struct(values.type):
        yield from (leaves(field.values).named(name) for name, field in fields(values).items())
    elif found := _members(values):  # all names at once, since a batch may have thousands
        names, members = found
        yield members.lift(leaves(members.values).named(names))


def _members(values: pa.ChunkedArray) -> tuple[pa.LargeStringArray, Children] | None:
    """The names and values in maps or JSON objects, sorted by name within each object."""
    kind = values.type
    if is_json(kind):
        owners, names, items = json_columns.members(widen(storage_of(values)))
    elif pa.types.is_map(kind) and (
        entries := elements(values.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    ):
        owners, (keys, items) = entries.owners, entries.values.flatten()
        names, items = _to_strings(keys)[0], items.combine_chunks()
    else:
        return None
    keys = [("owner", "ascending"), ("name", "ascending")]
    order = pc.sort_indices(pa.table({"owner": owners, "name": names}), keys).to_numpy()
    members = Children(owners[order], pa.chunked_array([items.take(order)]))
    return (names.take(order), members) if len(order) else None


def _to_strings(values: pa.ChunkedArray) -> tuple[pa.LargeStringArray, NDArray[np.bool_]]:
    """The scalars as strings, and a mask of those that are not text.

    Bytes that are not UTF-8, such as an image, give their hash.
    """
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    if not is_text(kind):
        return widen(as_strings(values)), np.ones(len(values), np.bool_)
    texts, literal = widen(values), np.zeros(len(values), np.bool_)
    if kind in (pa.string(), TEXT, pa.string_view()):
        return texts, literal
    with suppress(pa.ArrowInvalid):
        texts.validate(full=True)
        return texts, literal
    decoded = texts.view(pa.large_binary()).to_pylist()
    for row, data in enumerate(decoded):
        try:
            decoded[row] = data and data.decode()
        except UnicodeDecodeError:
            decoded[row], literal[row] = str(xxh3_128_intdigest(data) >> 64), True
    return pa.array(decoded, TEXT), literal
