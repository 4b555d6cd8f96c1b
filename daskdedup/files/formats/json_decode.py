"""JSON values to Arrow, a column at a time.

`pyarrow.json` cannot do this, even with an explicit schema. It rounds large integers among
fractions, refuses NaN, larger integers and half a surrogate pair even in fields that are not asked
for, and cannot say where in a record a value lies.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.json import scanner as json
from _daskdedup.json.scanner import Kind
from daskdedup.files.schemas import ONLY_NAN
from daskdedup.files.validation import first_invalid
from daskdedup.text.arrow import offsets_of

MAX_FIELDS = 2_000  # different keys in one object, over all records. More are data, not fields
MAX_LOOSE_FIELDS = 100  # the same limit within an array, beyond which it is read as JSON text
MAX_DEPTH = 32  # a Parquet reader refuses a schema much deeper

JSON_TEXT = pa.json_()  # for values within arrays that no other type holds
TEXT_PART = pa.struct({"text": pa.string()})
NOUNS = ("null", "a boolean", "an integer", "a fraction", "a string", "an array", "an object")


class BadRecord(Exception):
    """The record `row` of a batch cannot be read, because of `field`, or "" for all of it."""

    def __init__(self, row: int, field: str, cause: str) -> None:
        self.row, self.field = row, field
        self.cause = f"{repr(field) if field else 'the record'} {cause}"


class MalformedRecord(BadRecord):
    """The record is not one whole JSON object. In JSON Lines, it may go on in the next line."""


class RenamedTwice(BadRecord):
    """The record has a field already of the name that another of its fields is to get."""


class Slices(NamedTuple):
    """Texts as ranges of a shared buffer, so that they need not be copied out of it."""

    data: NDArray[np.uint8]
    bounds: NDArray[np.int64]  # `[start, stop]` of each

    @classmethod
    def of(cls, texts: pa.LargeStringArray) -> Self:
        offsets = offsets_of(texts)
        data = np.frombuffer(texts.buffers()[2] or b"", np.uint8)
        return cls(data, np.column_stack([offsets[:-1], offsets[1:]]))

    @property
    def sizes(self) -> NDArray[np.int64]:
        return self.bounds[:, 1] - self.bounds[:, 0]


class ChildBounds(NamedTuple):
    """Where the elements of some arrays and the members of some objects lie in their buffer."""

    parents: NDArray[np.int64]  # for each child, the position of its array or object
    keys: NDArray[np.int64]  # `[start, stop]` of a member's key, with its quotation marks
    values: NDArray[np.int64]  # `[start, stop]` of each child's value


@dataclass(frozen=True)
class Values:
    """The JSON texts found at one path in some records. A missing one counts as "null"."""

    slices: Slices
    rows: NDArray[np.int64]  # the record that each comes from
    path: tuple[str, ...] = ()
    # Set if the output gets the records' own bytes, so that what is decoded need not be exact.
    # Half a surrogate pair is then read as U+FFFD, and values within arrays may differ in kind.
    mend: bool = False
    checked: bool = False  # whether the strings are known to be UTF-8

    @classmethod
    def records(cls, lines: Slices, mend: bool) -> Self:
        """The values of whole records. Raises unless each is an object."""
        values = cls(lines, np.arange(len(lines.bounds)), mend=mend)
        values._refuse(values.kinds != Kind.OBJECT, "is not a JSON object", MalformedRecord)
        return values

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def texts(self) -> pa.LargeStringArray:
        return json.gather(*self.slices)

    def with_texts(self, texts: pa.LargeStringArray) -> Self:
        values = replace(self, slices=Slices.of(texts))
        vars(values)["texts"] = texts
        return values

    @cached_property
    def kinds(self) -> NDArray[np.uint8]:
        return json.kinds(*self.slices)

    def names(self) -> list[str]:
        """The keys of the objects, in the order of their first use."""
        return [key.decode(errors="replace") for key in self._keys.dictionary.to_pylist()]

    def paths(self) -> list[str]:
        """The dotted paths of fields down to the second level, for an error to list."""
        paths = []
        for name in self.names()[:MAX_FIELDS]:
            member = self.member(name)
            nested = member.kinds.any() and np.isin(member.kinds, [Kind.NONE, Kind.OBJECT]).all()
            paths += [name, *(f"{name}.{inner}" for inner in (member.names() if nested else []))]
        return paths

    def empty(self) -> NDArray[np.bool_]:
        """Which of the objects have no members."""
        return ~np.isin(np.arange(len(self)), self.children.parents)

    def member(self, name: str) -> Self:
        """The value of the field `name` in each of the objects."""
        bounds = np.vstack([self.children.values, [0, 0]])[self._last(name)]
        return replace(self, slices=Slices(self.slices.data, bounds), path=(*self.path, name))

    def offsets(self, name: str) -> NDArray[np.int64]:
        """Where the value of the field `name` starts in each object's text, or else -1."""
        return self._offsets(self.children.values)[self._last(name)]

    def renamed(self, rename: Mapping[str, str]) -> Self:
        """The objects with new names for some keys. Every other byte stays as it is."""
        found = {old: self._last(old) for old in {*rename, *rename.values()}}
        for new in rename.values():
            uses = sum(child >= 0 for old, child in found.items() if rename.get(old, old) == new)
            if np.any(twice := uses > 1):
                cause = "would be there twice, once the fields are renamed"
                raise RenamedTwice(int(np.argmax(twice)), new, cause)
        offsets = self._offsets(self.children.keys)
        lengths = np.append(np.diff(self.children.keys), 0)
        texts, starts = self.texts, {old: offsets[found[old]] for old in rename}
        for old, new in rename.items():
            if (start := starts.pop(old)).max() >= 0:
                keys = json.quote(pa.repeat(pa.scalar(new, pa.large_string()), len(texts)))
                texts = json.splice(texts, start, start + lengths[found[old]], keys)
                growth = len(keys[0].as_buffer()) - lengths[found[old]]
                for later in starts.values():
                    later += np.where((start >= 0) & (later > start), growth, 0)
        return self if texts is self.texts else self.with_texts(texts)

    def infer(self, wanted: Collection[str] | None = None) -> pa.DataType:
        """The narrowest type for all values. `wanted` limits objects to some dotted paths."""
        kinds = self.kinds[~self._missing]
        has_nan = Kind.NOT_A_NUMBER in self.kinds
        if not len(kinds):
            return ONLY_NAN if has_nan else pa.null()
        if self._loose and (loose := self._infer_loosely(set(kinds.tolist()))) is not None:
            return loose
        if len(self.path) > MAX_DEPTH:
            self._refuse(self.kinds != Kind.NONE, f"is nested more than {MAX_DEPTH} deep")
        kind = _commonest(kinds)
        if kind == Kind.INTEGER and (has_nan or Kind.FLOAT in kinds):
            kind = Kind.FLOAT
        self._expect(kind)
        match kind:
            case Kind.OBJECT:
                return pa.struct(self._infer_fields(wanted))
            case Kind.ARRAY:
                return pa.list_(self._elements().infer())
            case Kind.INTEGER:
                return self._integer_type()
        return {Kind.BOOLEAN: pa.bool_(), Kind.FLOAT: pa.float64(), Kind.STRING: pa.string()}[kind]

    def decode(self, type: pa.DataType) -> pa.Array:
        """The values as an Arrow array of `type`. Raises at one that the type cannot hold."""
        missing = pa.array(self._missing)
        if type == JSON_TEXT:
            return pa.ExtensionArray.from_storage(type, self._json_texts().cast(pa.string()))
        if self._loose and pa.types.is_list(type) and Kind.STRING in self.kinds:
            parts = pc.binary_join_element_wise(*_texts('[{"text":'), self.texts, *_texts("}]", ""))
            texts = pc.if_else(self.kinds == Kind.STRING, parts, self.texts)
            return self.with_texts(texts).decode(type)
        if pa.types.is_struct(type):
            self._expect(Kind.OBJECT)
            fields = [self.member(field.name).decode(field.type) for field in type]
            return pa.StructArray.from_arrays(fields, fields=list(type), mask=missing)
        if pa.types.is_map(type):  # objects that are all empty
            return pc.if_else(missing, pa.scalar(None, type), pa.scalar([], type))
        if pa.types.is_list(type):
            self._expect(Kind.ARRAY)
            offsets = np.searchsorted(self.children.parents, np.arange(len(self) + 1))
            items = self._elements().decode(type.value_type)
            return pa.ListArray.from_arrays(offsets.astype(np.int32), items, type, mask=missing)
        if pa.types.is_null(type):
            return pa.nulls(len(self))
        if type in (pa.string(), pa.large_string()):
            return self.strings().cast(type)
        if pa.types.is_floating(type):
            self._expect(Kind.FLOAT)
            self._refuse_rounding()
            return pc.if_else(self.kinds != Kind.NONE, self.texts, None).cast(type)
        self._expect(Kind.BOOLEAN if pa.types.is_boolean(type) else Kind.INTEGER)
        return self._present(self.texts).cast(type)

    @property
    def _loose(self) -> bool:
        """Whether values of different kinds may mix here, as they do in the messages of chats.

        That is allowed within arrays, if the decoded values are only compared and never written.
        """
        return self.mend and "[]" in self.path

    def _infer_loosely(self, kinds: set[int]) -> pa.DataType | None:
        """A type for values of mixed kinds, or too wide or deep for a struct, or else None."""
        if len(kinds) > 1:
            null = pa.scalar("null", self.texts.type)
            alike = (pc.if_else(self.kinds == kind, self.texts, null) for kind in sorted(kinds))
            return reduce(loosest, (self.with_texts(texts).infer() for texts in alike))
        wide = kinds == {Kind.OBJECT} and len(self._keys.dictionary) > MAX_LOOSE_FIELDS
        return JSON_TEXT if wide or len(self.path) > MAX_DEPTH else None

    def _json_texts(self) -> pa.LargeStringArray:
        texts = json.compact(self.texts)
        if invalid := first_invalid(texts):
            raise self._bad(invalid.row, "is not UTF-8")
        return self._present(texts)

    @cached_property
    def _missing(self) -> NDArray[np.bool_]:
        """Which values are null or NaN. Python and pandas write NaN for any missing value."""
        return np.asarray((self.kinds == Kind.NONE) | (self.kinds == Kind.NOT_A_NUMBER))

    @cached_property
    def children(self) -> ChildBounds:
        try:
            return ChildBounds(*json.children(*self.slices))
        except json.InvalidText as error:
            raise self._bad(error.args[0], "is not valid JSON", MalformedRecord) from None

    @cached_property
    def _keys(self) -> pa.DictionaryArray:
        names = self._within(self.children.keys)._unquoted()
        return names.cast(pa.large_binary()).dictionary_encode()

    def _last(self, name: str) -> NDArray[np.int64]:
        """For each object, the position among the children of its member `name`, or -1.

        If an object has that key twice, the last one counts, as in Python.
        """
        code = self._keys.dictionary.index(name.encode()).as_py()
        matches = np.flatnonzero(self._keys.indices.to_numpy() == code)
        found = np.full(len(self), -1)
        np.maximum.at(found, self.children.parents[matches], matches)
        return found

    def _elements(self) -> Self:
        return replace(self._within(self.children.values), path=(*self.path, "[]"))

    def _within(self, bounds: NDArray[np.int64]) -> Self:
        """The children's keys or values, given their `bounds`, each with its record's row."""
        rows = self.rows[self.children.parents]
        return replace(self, slices=Slices(self.slices.data, bounds), rows=rows)

    def _offsets(self, bounds: NDArray[np.int64]) -> NDArray[np.int64]:
        """Where each of the children's `bounds` starts in its parent's text.

        A -1 is appended, so that indexing the result with a -1 from `_last` gives -1.
        """
        return np.append(bounds[:, 0] - self.slices.bounds[self.children.parents, 0], -1)

    def _infer_fields(self, wanted: Collection[str] | None) -> list[pa.Field]:
        if wanted is None:
            if len(self._keys.dictionary) > MAX_FIELDS:
                self._refuse(self.kinds != Kind.NONE, f"has over {MAX_FIELDS:,} different keys")
            keys = self._keys.dictionary
            if first_invalid(keys.view(pa.large_string())):
                self._refuse(self.kinds != Kind.NONE, "or one after it has a key that is not UTF-8")
            return [pa.field(name, self.member(name).infer()) for name in self.names()]
        fields = []
        for name in self.names():
            below = [
                path.removeprefix(f"{name}.") for path in wanted if path.startswith(f"{name}.")
            ]
            if name in wanted or below:
                fields.append(
                    pa.field(name, self.member(name).infer(None if name in wanted else below))
                )
        return fields

    def _integer_type(self) -> pa.DataType:
        texts = self._present(self.texts)
        try:
            texts.cast(pa.int64())
        except pa.ArrowInvalid:
            digits = pc.binary_length(pc.ascii_ltrim(self.texts, "-")).to_numpy()
            self._refuse(digits > 76, "has more than 76 digits")
            return pa.decimal128(38, 0) if digits.max() <= 38 else pa.decimal256(76, 0)
        return pa.int64()

    def _refuse_rounding(self) -> None:
        long = (self.kinds == Kind.INTEGER) & (self.slices.sizes > 15)
        for index in np.flatnonzero(long):
            if float(text := self.texts[index].as_py()) != int(text):
                raise self._bad(index, "is an integer that a column of fractions would round")

    def strings(self) -> pa.LargeStringArray:
        self._expect(Kind.STRING)
        strings = self._unquoted()
        if not self.checked and (invalid := first_invalid(strings)):
            raise self._bad(invalid.row, "is not UTF-8")
        return self._present(strings)

    def _unquoted(self) -> pa.LargeStringArray:
        try:
            return json.unquote(*self.slices, self.mend)
        except json.InvalidText as error:
            raise self._bad(error.args[0], "has a bad escape or half a surrogate pair") from None

    def _present(self, texts: pa.LargeStringArray) -> pa.LargeStringArray:
        return pc.if_else(self._missing, None, texts) if self._missing.any() else texts

    def _expect(self, kind: Kind) -> None:
        allowed = [kind, Kind.INTEGER if kind == Kind.FLOAT else kind]
        if len(wrong := np.flatnonzero(~(self._missing | np.isin(self.kinds, allowed)))):
            found = NOUNS[self.kinds[wrong[0]]]
            raise self._bad(wrong[0], f"is {found}, but {NOUNS[kind]} in other records")

    def _refuse(
        self, wrong: NDArray[np.bool_], cause: str, error: type[BadRecord] = BadRecord
    ) -> None:
        if wrong.any():
            raise self._bad(wrong.argmax(), cause, error)

    def _bad(
        self, index: int | np.intp, cause: str, error: type[BadRecord] = BadRecord
    ) -> BadRecord:
        return error(int(self.rows[index]), ".".join(self.path).replace(".[]", "[]"), cause)


def loosest(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    """One type for two types that occur at one place within an array. It never fails.

    A string beside arrays of objects is read as `[{"text": string}]`, as in the content of a chat
    message. Types that have nothing else in common are read as their JSON text.
    """
    if first == second or second in (pa.null(), ONLY_NAN):
        return first
    if first in (pa.null(), ONLY_NAN):
        return second
    if pa.types.is_struct(first) and pa.types.is_struct(second):
        fields = {field.name: field.type for field in first}
        for field in second:
            fields[field.name] = loosest(fields.get(field.name, pa.null()), field.type)
        return pa.struct(fields) if len(fields) <= MAX_LOOSE_FIELDS else JSON_TEXT
    pair = [pa.list_(TEXT_PART) if type == pa.string() else type for type in (first, second)]
    if all(map(pa.types.is_list, pair)):
        return pa.list_(loosest(*(type.value_type for type in pair)))
    return JSON_TEXT


def _commonest(kinds: NDArray[np.uint8]) -> Kind:
    """The kind that most values have, so that an error names one of the others.

    All numbers count as one kind. Of equally common kinds, the first wins.
    """
    if (kinds == kinds[0]).all():
        return Kind(kinds[0])
    merged = np.where(kinds == Kind.FLOAT, np.uint8(Kind.INTEGER), kinds)
    return Kind(kinds[np.bincount(merged)[merged].argmax()])


def _texts(*values: str) -> list[pa.Scalar]:
    return [pa.scalar(value, pa.large_string()) for value in values]
