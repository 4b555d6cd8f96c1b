import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.keys.sieve import may_repeat
from daskdedup.errors import DataError
from daskdedup.files.storage.location import locate
from daskdedup.stored import records
from daskdedup.stored.records import RecordField, RecordFile, RecordLayout

LAYOUT = RecordLayout((RecordField("hash", 64, 2), RecordField("number", 16)))

# Zero bytes at either end of a value, and the top bit, are where comparisons go wrong.
values = st.sampled_from([0, 1, 2, 256, 2**56, 2**63, 2**63 + 1, 2**64 - 1])
tables = st.lists(st.tuples(values, values, st.integers(0, 2)), max_size=30).map(sorted)

WIDTH = LAYOUT.dtype.itemsize
TINY_READS = records.RecordReadSizes(least_bytes=2 * WIDTH, remote_bytes=3 * WIDTH)


def matrix(rows):
    return np.array(rows, np.uint64).reshape(-1, 3)


def stored(rows, name="file", cut=0):
    location = locate(f"memory://records/{name}")
    data = LAYOUT.encode(matrix(rows))
    location.write(data[: len(data) - cut])
    return RecordFile(location, LAYOUT, len(data) - cut, TINY_READS)


def tuples(chunks):
    return [tuple(row) for chunk in chunks for row in chunk.tolist()]


def tag(rows, source):
    rows[:, 2] += np.uint64(3 * source)


def test_records_are_packed_and_little_endian():
    assert LAYOUT.encode(matrix([(1, 2, 0x0403)])).hex() == f"01{'00' * 7}02{'00' * 7}0304"


def test_a_value_too_wide_for_its_field_is_refused():
    with pytest.raises(DataError, match="no number above 65,535"):
        LAYOUT.encode(matrix([(0, 0, 2**16)]))


@given(tables, values, values)
def test_chunks_give_the_records_of_a_range(rows, low, high):
    found = tuples(stored(rows).chunks(range(low, high)))
    assert found == [row for row in rows if low <= row[0] < high]


@given(st.lists(tables, max_size=5), values)
def test_merging_sorts_by_key_then_by_file(contents, low):
    files = [stored(rows, name) for name, rows in enumerate(contents)]
    expected = [
        (a, b, 3 * i + n) for i, rows in enumerate(contents) for a, b, n in rows if a >= low
    ]
    merged = records.merge(files, range(low, 2**64), tag)
    assert tuples(rows[overlap:] for rows, overlap in merged) == sorted(expected)
    assert tuples(records.distinct(files, 2)) == sorted({r[:2] for rows in contents for r in rows})


@given(st.lists(st.sets(st.integers(0, 60)).map(sorted), max_size=4))
def test_a_sieve_keeps_every_row_that_has_a_twin(contents):
    files = [stored([(key, 0, n) for key in keys], n) for n, keys in enumerate(contents)]
    counts = Counter(key for keys in contents for key in keys)
    expected = [(key, 0, n) for n, keys in enumerate(contents) for key in keys if counts[key] > 1]
    found = tuples(rows[overlap:] for rows, overlap in records.merge(files, sieve=True))
    assert [row for row in found if counts[row[0]] > 1] == sorted(expected)


def test_a_sieve_drops_most_unique_hashes():
    hashes = np.random.default_rng(0).integers(2**64, size=10_000, dtype=np.uint64)
    assert may_repeat(hashes).mean() < 1 / 8


def test_merging_holds_a_few_chunks_even_of_one_endless_key():
    files = [stored([(7, 7, n) for n in range(200)], name) for name in range(3)]
    assert max(len(rows) for rows, _ in records.merge(files)) <= 2 * 3 * 3


@given(st.lists(tables, max_size=3), tables)
def test_contains_marks_every_copy_of_a_known_row(contents, wanted):
    files = [stored(rows, name) for name, rows in enumerate(contents)]
    known = {row for rows in contents for row in rows}
    assert records.contains(files, matrix(wanted)).tolist() == [row in known for row in wanted]


@given(tables.flatmap(st.permutations), values)
def test_one_of_two_adjoining_ranges_finds_any_disorder(rows, cut):
    def read():
        return tuples([*file.chunks(range(cut)), *file.chunks(range(cut, 2**64))])

    file = stored(rows)
    if rows == sorted(rows):
        assert read() == rows
    else:
        with pytest.raises(DataError, match=re.escape(f"{file.location} is not sorted")):
            read()


def test_a_truncated_file_is_named():
    with pytest.raises(DataError, match="records/short is truncated"):
        stored([(1, 2, 3)], "short", cut=1)


def test_a_file_that_shrinks_after_it_was_listed_is_named():
    file = stored([(1, 2, 3), (4, 5, 6)], "shrunk")
    stored([(1, 2, 3)], "shrunk")
    with pytest.raises(DataError, match="records/shrunk was truncated"):
        file.read()
