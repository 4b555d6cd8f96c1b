import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.keys.sorted_keys import look_up, merge

KEYS = st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 3, 2**63, 2**64 - 1])] * 2), max_size=40)


def matrix(rows):
    return np.array(rows, np.uint64).reshape(-1, 2)


@given(KEYS, KEYS)
def test_keys_are_found_even_when_first_words_are_equal(table, keys):
    table = sorted(set(table))
    found = look_up(matrix(table), matrix(keys), 2).tolist()
    assert found == [table.index(key) if key in table else -1 for key in keys]


@given(KEYS, KEYS)
def test_merged_tables_are_sorted(left, right):
    merged = merge(matrix(sorted(left)), matrix(sorted(right)))
    assert merged.tolist() == matrix(sorted(left + right)).tolist()
