import subprocess
import sys
from string import ascii_lowercase as LETTERS

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from datatrove.utils import text as datatrove_text
from hypothesis import given
from hypothesis import strategies as st

import daskdedup as D
from _daskdedup.common.encode import encode
from daskdedup.memory import containers
from support.texts import docstrings

PAGE = "Кот спит на окне весь день.\nменю"
TEXTS = [PAGE, "Another Page\nменю", PAGE, ""]
FUNCTIONS = {
    "exact": D.exact_dedup,
    "minhash": D.minhash_dedup,
    "signatures": D.minhash_signatures,
    "simplify": D.simplify_text,
    "sentences": lambda texts, **options: D.sentence_dedup(
        texts, n_sentences=1, min_doc_words=0, min_num_sentences=0, **options
    ),
    "lines": lambda texts, **options: D.line_dedup(texts, frequency_threshold=2, **options),
    "line_hashes": D.line_hashes,
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


class Foreign:
    """Another library's column, known only by one method of the PyCapsule interface."""

    def __init__(self, column, method):
        setattr(self, method, getattr(column, method))


COLUMNS = {
    "string": pa.array,
    "large_string": lambda texts: pa.array(texts, pa.large_string()),
    "string_view": lambda texts: pa.array(texts, pa.string_view()),
    "sliced": lambda texts: pa.array([None, "x", *texts])[2:],
    "chunked": lambda texts: pa.chunked_array([texts[:1], [], texts[1:]], pa.string()),
    "dictionary": lambda texts: pa.array(texts).dictionary_encode(),
    "null in dictionary": lambda texts: pa.array(texts).dictionary_encode("encode"),
    "capsule": lambda texts: Foreign(pa.array(texts), "__arrow_c_array__"),
    "stream": lambda texts: Foreign(pa.chunked_array([texts]), "__arrow_c_stream__"),
}


def fields(result):
    return list(result) if hasattr(result, "keep") else [result]


def plain(result):
    return [each if isinstance(each, list) else each.to_pylist() for each in fields(result)]


@each_function
@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
def test_arrow_gives_what_a_list_gives_and_nulls_stay_null(function, make):
    expected = [[None, *each, None] for each in fields(function(TEXTS))]
    assert plain(function(make([None, *TEXTS, None]))) == expected


@pytest.mark.parametrize("kind", containers.STRING_TYPES, ids=str)
def test_arrow_comes_back_in_its_layout(kind):
    array = pa.array(TEXTS, kind)
    for column in (array, pa.chunked_array([array, array])):
        text, keep = D.line_dedup(column)
        assert text.equals(column)
        assert isinstance(keep, pa.ChunkedArray) == isinstance(column, pa.ChunkedArray)


@pytest.mark.parametrize(
    "dtype", [object, "string[python]", "string[pyarrow]", pd.ArrowDtype(pa.string()), "category"]
)
def test_a_series_keeps_its_index_and_its_null_rows(dtype):
    series = pd.Series([*TEXTS, None], list("edcba"), dtype, "body")
    text, keep = FUNCTIONS["sentences"](series)
    assert (text.name, text.dtype) == ("body", object if dtype == "category" else series.dtype)
    assert text.dropna().tolist() == FUNCTIONS["sentences"](TEXTS).text
    assert text.isna().equals(series.isna())
    assert series[keep].index.tolist() == ["e", "d", "a"]


def test_python_containers_come_back_as_they_came():
    assert D.exact_dedup("one") is D.minhash_dedup("one") is True
    assert D.exact_dedup(("one", "one")) == (True, False)
    assert D.sentence_dedup("") == ("", False)
    assert D.line_dedup(("a", "b")) == (("a", "b"), (True, True))
    assert D.line_hashes("#\n") == ["", ""]
    assert D.minhash_signatures((PAGE, "short")) == [D.minhash_signatures(PAGE), None]


@each_function
def test_no_documents_give_no_results(function):
    for empty in ([], pa.array([], pa.string()), pa.chunked_array([], pa.string())):
        assert not any(plain(function(empty)))
    assert all(each == [None] for each in plain(function(pa.nulls(1))))


def test_unchanged_texts_are_the_callers_own_objects():
    texts = ["plain words", "Other Words\nmenu", "menu"]
    for result in (D.simplify_text(texts), D.line_dedup(texts, frequency_threshold=1).text):
        assert [new is old for new, old in zip(result, texts, strict=True)][:2] == [True, False]


def test_simplify_text_is_datatroves():
    config = datatrove_text.TextNormConfig(norm_weekdays=True, lowercase=False)
    texts = ["Héllo,  12.5 monday!", *TEXTS]
    assert D.simplify_text(texts, config) == [
        datatrove_text.simplify_text(t, config) for t in texts
    ]


@each_function
def test_parts_and_threads_change_nothing(function):
    # Each round has other letters, so its texts match only one another and the copies at the end.
    rounds = [str.maketrans(LETTERS, LETTERS[n:] + LETTERS[:n]) for n in range(12)]
    texts = [text.translate(letters) for letters in rounds for text in docstrings()]
    texts += ["", *texts[::3]]
    chunked = pa.chunked_array([texts[:1000], texts[1000:]])
    parts = (len(containers.container_of(each, 3).map(len)) for each in (texts, chunked))
    assert len(containers.container_of(texts, 1).map(len)) == 1 and min(parts) > 4
    expected = plain(function(texts, threads=1))
    assert plain(function(texts, threads=3)) == expected
    assert plain(function(chunked, threads=3)) == expected


@given(st.lists(st.lists(st.text(max_size=3) | st.integers(0, 40).map("a".__mul__)).map("".join)))
def test_strings_of_every_width_are_encoded_as_python_encodes_them(texts):
    assert encode(tuple(texts)).view(pa.large_binary()).to_pylist() == [t.encode() for t in texts]


def test_the_callers_strings_do_not_grow():
    text = PAGE * 10
    size = sys.getsizeof(text)
    D.exact_dedup([text])
    assert sys.getsizeof(text) == size


@each_function
@pytest.mark.parametrize(
    ("texts", "error", "message"),
    [
        (b"bytes", D.InputError, "not bytes"),
        (iter(TEXTS), D.InputError, "not list_iterator"),
        (np.array([["a"]]), D.InputError, "not ndarray"),
        (["a", None], D.InputError, r"texts\[1\] must be a str, not NoneType"),
        (["a", b"b"], D.InputError, r"texts\[1\] must be a str, not bytes"),
        (pa.array([1]), D.InputError, "not a column of int64"),
        (pa.table({"text": TEXTS}), D.InputError, "not a column of struct"),
        (pd.Series(["a", 1]), D.InputError, "only strings and nulls"),
        (["a", "lone \ud800"], UnicodeEncodeError, "surrogates"),
        (pd.Series(["lone \ud800"], dtype=object), UnicodeEncodeError, "surrogates"),
        (pa.array([b"a", b"\xff"]).view(pa.string()), UnicodeDecodeError, "in row 1"),
    ],
)
def test_bad_input_is_named(function, texts, error, message):
    with pytest.raises(error, match=message):
        function(texts)


@each_function
def test_a_document_beyond_the_limit_is_refused(function):
    with pytest.raises(ValueError, match="has 268,435,458 bytes, and the limit is 268,435,456"):
        function(["語" * (2**28 // 3 + 1)])  # far fewer characters than the limit


@each_function
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"thread": 2}, TypeError, "Did you mean 'threads'"),
        ({"threads": 0}, ValueError, "at least 1"),
        ({"threads": 1.5}, TypeError, "of type int"),
    ],
)
def test_a_bad_option_is_named(function, options, error, message):
    with pytest.raises(error, match=message) as caught:
        function(TEXTS, **options)
    assert isinstance(caught.value, D.DedupError)


def test_importing_the_package_loads_nothing_heavy():
    script = """if True:
        import sys, daskdedup
        assert not {"numpy", "pyarrow", "pandas", "dask", "spacy"} & sys.modules.keys()
        import daskdedup.memory
        assert all(getattr(daskdedup, name) for name in daskdedup.memory.__all__)
        assert daskdedup.__version__ and daskdedup.exact_dedup(["a"])
        assert daskdedup.line_dedup(["a"])
        assert not {"dask", "spacy", "datatrove"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", script], check=True)
