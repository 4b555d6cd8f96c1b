import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.keys.rows import run_starts, sort_rows


@st.composite
def matrices(draw):
    """Columns that are constant, narrow, full or spread over every magnitude."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.sampled_from([0, 1, 2, 24, 25, 300, 4095, 4096, 9000]))
    columns = []
    for shift in draw(st.lists(st.sampled_from([0, 32, 56, 63, 64, None]), min_size=1, max_size=6)):
        shifts = random.integers(0, 64, count) if shift is None else shift
        columns.append(random.integers(0, 2**64, count, np.uint64) >> np.uint64(shifts))
    return np.stack(columns, axis=1)


@given(matrices(), st.sampled_from("CF"))
def test_rows_sort_as_tuples_do(rows, order):
    before = rows.tolist()
    rows = np.asarray(rows, order=order)
    rows.flags.writeable = False
    result = sort_rows(rows)
    assert result.tolist() == sorted(before)
    assert result.shape == rows.shape and result.flags.c_contiguous


def test_very_wide_rows_that_differ_at_the_end_are_sorted():
    rows = np.zeros((40, 65_538), np.uint64)
    rows[:, -1] = np.arange(40)[::-1]
    assert sort_rows(rows)[:, -1].tolist() == list(range(40))


@given(matrices(), st.data())
def test_a_run_starts_where_the_key_changes(rows, data):
    rows, words = sort_rows(rows), data.draw(st.integers(0, rows.shape[1]))
    keys = rows[:, :words].tolist()
    expected = [i == 0 or key != keys[i - 1] for i, key in enumerate(keys)]
    assert run_starts(rows, words).tolist() == expected


def test_a_key_wider_than_its_rows_is_refused():
    with pytest.raises(ValueError, match="3 of 2 columns"):
        run_starts(np.zeros((2, 2), np.uint64), 3)
