import pytest
from datatrove.utils.text import simplify_text
from hypothesis import given
from hypothesis import strategies as st

from daskdedup.config import TextNormConfig
from daskdedup.methods.exact import Exact
from support.steps import run

ROWS = st.lists(st.tuples(st.none() | st.text("aA 1.2é", max_size=2), st.integers(0, 1)))


@given(ROWS, st.booleans(), st.integers(1, 9))
def test_the_first_copy_in_each_group_survives(rows, normalize, size):
    texts, groups = [text for text, _ in rows], [group for _, group in rows]
    keys = [(simplify_text(text) if normalize and text else text, group) for text, group in rows]
    result = run(Exact.compatible(normalize=normalize), texts, groups, sign_size=size)
    assert result.keep == [key[0] is None or keys.index(key) == row for row, key in enumerate(keys)]
    assert result.cluster_size == [1 if key[0] is None else keys.count(key) for key in keys]


def normalization(normalize):
    method = Exact.compatible(normalize=normalize)
    return method.normalize and method.config


def test_an_empty_dict_asks_for_the_default_normalization():
    assert normalization({}) == normalization(True) == TextNormConfig()
    assert normalization({"norm_numbers": False}) == TextNormConfig(norm_numbers=False)
    with pytest.raises(TypeError, match="TextNormConfig"):
        normalization("yes")
