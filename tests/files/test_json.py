"""The JSON kernels, against Python's json module."""

import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.json import scanner as kernels
from daskdedup.files.formats.json_decode import Slices

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
TOKENS = [*'{}[],: "01-.eE+', '"a"', '"a":', r"\"", "\\\\", "null", "tru", "NaN", "Infinity"]


def texts(*items):
    return pa.array(items, pa.large_string())


def slices(*items):
    return Slices.of(texts(*items))


@given(st.dictionaries(st.text(), VALUES), st.booleans(), st.sampled_from([None, 1]))
def test_members_are_found_with_their_own_bytes(record, ascii, indent):
    text = json.dumps(record, ensure_ascii=ascii, indent=indent)
    data, bounds = slices("null", text)
    parents, keys, values = kernels.children(data, bounds)
    assert parents.tolist() == [1] * len(record)
    assert kernels.unquote(data, keys, False).to_pylist() == list(record)
    found = kernels.gather(data, values).to_pylist()
    assert [json.dumps(json.loads(each)) for each in found] == list(
        map(json.dumps, record.values())
    )
    assert [each.encode() for each in found] == [data[a:b].tobytes() for a, b in values]


@pytest.mark.parametrize("bounds", [[-1, 0], [2, 1], [0, 3]])
def test_a_text_outside_the_data_is_refused(bounds):
    with pytest.raises(IndexError):
        kernels.kinds(slices("{}").data, np.array([bounds]))


@given(st.lists(st.lists(st.sampled_from(TOKENS), max_size=6), min_size=20))
def test_it_accepts_what_python_accepts(cases):
    for tokens in cases:
        for text in ("[" + "".join(tokens) + "]", '{"k":' + "".join(tokens) + "}"):
            try:
                json.loads(text)
            except ValueError:
                with pytest.raises(kernels.InvalidText):
                    kernels.children(*slices(text))
            else:
                kernels.children(*slices(text))


@given(st.lists(st.lists(st.text() | st.sampled_from(["\n", "\\", "]" * 15])).map("".join)))
def test_quoting_equals_pythons(strings):
    quoted = kernels.quote(texts(*strings))
    assert quoted.to_pylist() == [json.dumps(string, ensure_ascii=False) for string in strings]
    assert kernels.unquote(*Slices.of(quoted), False).to_pylist() == strings


@pytest.mark.parametrize("text", [r'"\x"', r'"\u12"', r'"\u12g4"', '"\\"'])
def test_a_bad_escape_is_refused(text):
    with pytest.raises(kernels.InvalidText, match="1"):
        kernels.unquote(*slices('""', text), True)


def test_half_a_surrogate_pair_is_refused_or_mended():
    halves = slices(r'"\ud83d\u0041\ude00\uD83D\uDE00\/"')
    assert kernels.unquote(*halves, True).to_pylist() == ["\ufffdA\ufffd😀/"]
    with pytest.raises(kernels.InvalidText):
        kernels.unquote(*halves, False)


def test_endless_nesting_is_refused():
    with pytest.raises(kernels.InvalidText):
        kernels.children(*slices("[" * 10**6 + "]" * 10**6))
