"""Takes apart a column whose values are JSON texts, such as the messages of chats."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.json import scanner as json
from _daskdedup.json.scanner import Kind
from daskdedup.errors import DataError
from daskdedup.files.formats.json_decode import BadRecord, Slices, Values


def scalars(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """JSON strings, numbers and booleans as Arrow would cast them to strings. Others are null."""
    with _reading(texts) as values:

        def only(*kinds: Kind) -> pa.LargeStringArray:
            return pc.if_else(np.isin(values.kinds, kinds), pc.utf8_trim_whitespace(texts), None)

        unquoted = values.with_texts(only(Kind.STRING).fill_null("null")).strings()
        fractions = only(Kind.FLOAT, Kind.NOT_A_NUMBER).cast(pa.float64()).cast(texts.type)
        return pc.coalesce(unquoted, fractions, only(Kind.INTEGER, Kind.BOOLEAN))


def elements(texts: pa.LargeStringArray) -> tuple[NDArray[np.int64], pa.Array]:
    """For each element of the arrays among `texts`: the position of its array, and its JSON."""
    with _reading(texts) as values:
        return _children_of(values, Kind.ARRAY)[1:]


def members(texts: pa.LargeStringArray) -> tuple[NDArray[np.int64], pa.LargeStringArray, pa.Array]:
    """For each member of the objects among `texts`: its object's position, its key and its JSON."""
    with _reading(texts) as values:
        chosen, parents, items = _children_of(values, Kind.OBJECT)
        return parents, json.unquote(values.slices.data, values.children.keys[chosen], True), items


def _children_of(
    values: Values, kind: Kind
) -> tuple[NDArray[np.bool_], NDArray[np.int64], pa.Array]:
    """Which children have a parent of this `kind`, and for those their parents and their JSON."""
    parents, _, bounds = values.children
    chosen = values.kinds[parents] == kind
    items = json.gather(values.slices.data, bounds[chosen])
    return chosen, parents[chosen], pa.ExtensionArray.from_storage(pa.json_(items.type), items)


@contextmanager
def _reading(texts: pa.LargeStringArray) -> Iterator[Values]:
    """Parse a column of JSON texts. An error names no line, since they come from no JSON file."""
    try:
        yield Values(Slices.of(texts.fill_null("null")), np.arange(len(texts)), mend=True)
    except (BadRecord, json.InvalidText, pa.ArrowInvalid):
        raise DataError("A value is declared to be JSON, and is not valid JSON.") from None
