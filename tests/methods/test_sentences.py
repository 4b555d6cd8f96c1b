import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from _daskdedup.keys.rows import sort_rows
from _daskdedup.sentences.splitlines import splitlines
from daskdedup.methods.core.references import unnamed
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.sentences import Sentences
from support.sentence_reference import sentence_dedup
from support.steps import documents_of, run
from support.texts import docstrings

LENIENT = {"min_doc_words": 0, "min_num_sentences": 0}
CONFIGURATIONS = [
    {},
    {"n_sentences": 1, "min_doc_words": 10, "min_num_sentences": 2, "hash_fc": "sha1"},
    {"n_sentences": 2, "min_words_to_remove_span": 12, "precision": 32, **LENIENT},
    {"split_sentences": False, "min_doc_words": 5, "min_num_sentences": 1},
    {"split_sentences": False, "n_sentences": 1, "min_words_to_remove_span": 6},
    {"n_sentences": 1, "lowercase": False, "remove_punctuation": False, "norm_whitespace": False},
    {"n_sentences": 2, "norm_weekdays": True, "hash_fc": "sha1", "precision": 32, **LENIENT},
]
FRAGMENTS = [
    *[
        "Yes.",
        "yes!",
        "It rained on Monday.",
        "See p. 12, then 13?",
        "Привет, мир!",
        "😀",
        "no end",
    ],
    *["...", '"', " ", " ", " ", "  ", "\n", "\n", "\r\n", "\n\n", "\u2028", "\xa0", "\x1c"],
]
CORPUS = st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join), max_size=8)
OPTIONS = st.fixed_dictionaries(
    {
        "n_sentences": st.integers(1, 3),
        "split_sentences": st.booleans(),
        "min_doc_words": st.integers(-1, 6),
        "min_num_sentences": st.integers(-1, 3),
        "min_words_to_remove_span": st.integers(-1, 5),
    }
)
SIZE = st.integers(1, 9)


def sentences(**options):
    return Sentences.compatible(**options)


def survivors(result):
    return [text if keep else None for text, keep in zip(result.text, result.keep, strict=True)]


@pytest.mark.parametrize("options", CONFIGURATIONS)
def test_real_text_is_cut_as_datatrove_cuts_it(options):
    texts = docstrings()[::6]
    texts = [
        *texts,
        *(f"{a}\n\n{b} " for a, b in zip(texts[::5], docstrings()[1::30], strict=False)),
    ]
    expected = sentence_dedup(texts, **options)
    assert any(left not in (None, text) for left, text in zip(expected, texts, strict=True))
    assert survivors(run(sentences(**options), texts, sign_size=50, apply_size=70)) == expected


@settings(max_examples=3 * settings().max_examples)
@given(CORPUS, OPTIONS, SIZE, SIZE)
def test_any_text_is_cut_as_datatrove_cuts_it(texts, options, sign_size, apply_size):
    texts += ["".join(texts[1::2]), "\n".join(texts[::2])]
    result = run(sentences(**options), texts, sign_size=sign_size, apply_size=apply_size)
    assert survivors(result) == sentence_dedup(texts, **options)
    assert result == run(sentences(**options), texts)


@given(st.lists(st.text("a é\n\r\v\f\x1c\x1d\x1e\x1f\x85\u2027\u2028\u2029")))
def test_lines_are_split_as_python_splits_them(texts):
    strings, starts = splitlines(pa.array(texts, pa.large_string()))
    lines = pa.LargeListArray.from_arrays(starts, strings).to_pylist()
    assert lines == [text.splitlines() for text in texts]


def test_what_is_left_loses_the_whitespace_that_python_strips():
    spaces = "".join(filter(str.isspace, map(chr, range(sys.maxunicode))))
    texts = [
        "menu",
        *(f"menu\n{spaces}{near}{n * 'x'}" for n, near in enumerate("\u180e\u200b\ufeff", 1)),
    ]
    options = {"split_sentences": False, "n_sentences": 1, **LENIENT}
    assert survivors(run(sentences(**options), texts)) == sentence_dedup(texts, **options)


def test_neighbouring_cyrillic_and_emoji_stay_intact():
    span = " Раз один. Два второй. Три третий."
    texts = [span, f"Ёж 🦔 спит.{span} Юла 👩‍👩‍👧 кружится."]
    result = run(sentences(**LENIENT), texts)
    assert result.text == [span, "Ёж 🦔 спит. Юла 👩‍👩‍👧 кружится."]
    assert (result.removed, result.counts) == (
        [0, 3],
        {"sentences_removed": 3, "documents_edited": 1},
    )


def test_a_null_is_kept_and_an_empty_text_is_not():
    result = run(sentences(n_sentences=1, **LENIENT), [None, "", "Yes.", None, "Yes. No."])
    assert result.text == [None, "", "Yes.", None, "No."]
    assert result.keep == [True, False, True, True, True]


def test_each_document_is_split_by_its_language_and_compared_within_its_group():
    # German knows "bzw." as an abbreviation, and English takes it for a sentence's end.
    texts = [f"Er kam bzw. Sie ging. {word} blieb." for word in "ABCDEFGH"]
    languages, groups = ["deu_Latn", "eng"] * 4, [0, 0, 0, 0, 1, 1, 1, 1]
    options = {"n_sentences": 1, **LENIENT}
    result = run(sentences(**options), texts, groups, languages)
    for rows in ([0, 2], [1, 3], [4, 6], [5, 7]):
        alone = sentence_dedup([texts[row] for row in rows], languages[rows[0]], **options)
        assert [result.text[row] for row in rows] == alone
    assert result.removed == [0, 0, 1, 2] * 2


@pytest.mark.parametrize(
    ("index_only", "expected"),
    [(False, [[0, 0, 2], [1, 0, 2], [1, 1, 3], [1, 2, 3]]), (True, [[0, 0, 2], [1, 0, 2]])],
)
def test_an_index_takes_the_first_copy_too(index_only, expected):
    method = sentences(n_sentences=1, split_sentences=False)
    keys = sort_rows(method.sign(documents_of(["old\nnew\nother", "old\nnew\nnew"]))[0])
    indexed = keys[:, 0] == method.sign(documents_of(["old"]))[0, 0, 0]
    method = replace(method, usage=Usage(references_only=index_only))
    verdicts = method.arrange(method.find(keys, unnamed(indexed)))
    assert (verdicts[:, [0, 1, 3]] - np.uint64([2**40, 0, 0])).tolist() == expected
