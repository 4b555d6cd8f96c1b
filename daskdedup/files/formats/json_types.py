"""Settles a field's type where records disagree, in a job that sets bad records aside."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, reduce
from typing import NamedTuple

import pyarrow as pa

from daskdedup.files.schemas import Merge, merged_or_none
from daskdedup.files.storage.file import File


class RunType(NamedTuple):
    """The type of some consecutive records."""

    place: str  # as errors name them
    type: pa.StructType
    rows: int


def agreeing(
    scans: Sequence[Sequence[RunType]], files: Sequence[File], merge_items: Merge | None = None
) -> list[list[tuple[str, pa.StructType]]]:
    """For each of `scans`, the place and the type of each run, as `unify` takes them.

    If `files` reject bad records, no two of the types conflict. The type that most records have
    prevails, so that the others are rejected when they are decoded.
    """
    if files[0].rejects is None:
        return [[(each.place, each.type) for each in scan] for scan in scans]
    rows: Counter[pa.StructType] = Counter()
    for each in (each for scan in scans for each in scan):
        rows[each.type] += each.rows

    def yielding(type: pa.DataType, to: pa.DataType) -> pa.DataType:
        """`type`, but with the parts of `to` wherever the two conflict."""
        if merged_or_none(to, type, merge_items) is not None:
            return type
        if pa.types.is_struct(type) and pa.types.is_struct(to):
            theirs = {field.name: field.type for field in to}
            return pa.struct((f.name, yielding(f.type, theirs.get(f.name, f.type))) for f in type)
        if pa.types.is_list(type) and pa.types.is_list(to):
            return pa.list_(yielding(type.value_type, to.value_type))
        return to

    common = reduce(
        lambda first, second: merged_or_none(first, yielding(second, first), merge_items),
        (type for type, _ in rows.most_common()),
        pa.struct([]),
    )
    settled = cache(lambda type: yielding(type, common))
    return [[(each.place, settled(each.type)) for each in scan] for scan in scans]
