"""The JSON kernels, against Python's json module."""

import json

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.json import scanner as kernels

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
TOKENS = [*'{}[],: "01-.eE+', '"a"', '"a":', r"\"", "\\\\", "null", "tru", "NaN", "Infinity"]


def texts(*items):
    return pa.array(items, pa.large_string())


@given(st.dictionaries(st.text(), VALUES), st.booleans(), st.sampled_from([None, 1]))
def test_members_are_found_with_their_own_bytes(record, ascii, indent):
    text = json.dumps(record, ensure_ascii=ascii, indent=indent)
    _, keys, values, offsets, key_offsets = kernels.children(texts("null", text))
    assert kernels.unquote(keys, False).to_pylist() == list(record)
    for key, offset in zip(keys.to_pylist(), key_offsets, strict=True):
        assert text.encode()[offset:].startswith(key.encode())
    for value, offset, expected in zip(values.to_pylist(), offsets, record.values(), strict=True):
        assert json.dumps(json.loads(value)) == json.dumps(expected)
        assert text.encode()[offset:].startswith(value.encode())


@given(st.lists(st.lists(st.sampled_from(TOKENS), max_size=6), min_size=20))
def test_it_accepts_what_python_accepts(cases):
    for tokens in cases:
        for text in ("[" + "".join(tokens) + "]", '{"k":' + "".join(tokens) + "}"):
            try:
                json.loads(text)
            except ValueError:
                with pytest.raises(kernels.InvalidText):
                    kernels.children(texts(text))
            else:
                kernels.children(texts(text))


@given(st.lists(st.text()))
def test_quoting_equals_pythons(strings):
    quoted = kernels.quote(texts(*strings))
    assert quoted.to_pylist() == [json.dumps(string, ensure_ascii=False) for string in strings]
    assert kernels.unquote(quoted, False).to_pylist() == strings


@pytest.mark.parametrize("text", [r'"\x"', r'"\u12"', r'"\u12g4"', '"\\"'])
def test_a_bad_escape_is_refused(text):
    with pytest.raises(kernels.InvalidText, match="1"):
        kernels.unquote(texts('""', text), True)


def test_half_a_surrogate_pair_is_refused_or_mended():
    halves = texts(r'"\ud83d\u0041\ude00\uD83D\uDE00\/"')
    assert kernels.unquote(halves, True).to_pylist() == ["\ufffdA\ufffd😀/"]
    with pytest.raises(kernels.InvalidText):
        kernels.unquote(halves, False)


def test_endless_nesting_is_refused():
    with pytest.raises(kernels.InvalidText):
        kernels.children(texts("[" * 10**6 + "]" * 10**6))
