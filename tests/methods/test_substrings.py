"""The steps of `substrings`, called one after another, against the rule itself."""

import random
from dataclasses import replace
from itertools import repeat

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.methods.core.documents import Documents
from daskdedup.methods.core.references import REFERENCE
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.substrings import Substrings
from support.steps import two_rounds
from support.substrings_twin import SuffixArray, by_brute_force, cut
from support.texts import docstrings

ALPHABETS = ["a", "ab", "a\0", "ab \n", "éè\u2003 ", "a語言😀😁 ", "abcdefghijklmnopqrstuvwxyz  "]
SIZES = st.sampled_from([1, 2, 3, 5, 8, 16, 17, 30, 50, 100, 250, 500, 1500])
SHRINKING = st.sampled_from([{}, {"whole_sentences": False}, {"whole_words": False}])


@st.composite
def corpora(draw, size):
    """Texts made of fresh characters, of short pieces many times over, and of earlier text."""
    rng, alphabet = random.Random(draw(st.integers())), draw(st.sampled_from(ALPHABETS))
    texts, written = [], ""

    def fresh(most):
        return "".join(rng.choices(alphabet, k=rng.randint(1, most)))

    for _ in range(draw(st.integers(0, 8))):
        start = len(written)
        for _ in range(rng.randint(0, 6)):
            at, unit = rng.randint(0, len(written)), fresh(rng.choice([1, 3, size]))
            written += rng.choice(
                [
                    fresh(2),
                    fresh(2 * size),
                    (unit * 3 * size)[: rng.randint(0, 3 * size)],
                    written[at : at + size + rng.randint(-1, 1)],
                    written[at : at + rng.randint(0, 4 * size)],
                    rng.choice(texts or [""]) or "",
                ]
            )
        texts.append(rng.choice([written[start:]] * 5 + [None, *texts[-2:]]))
    return texts


def documents_of(texts, first=0):
    return Documents.of(pa.array(texts, pa.large_string()), first)


def results(method, documents, *references):
    outcome = method.apply(documents, two_rounds(method, documents, *references)[-1])
    outcome.text.validate(full=True)
    columns = outcome.text.to_pylist(), outcome.marks["removed"].tolist(), outcome.keep.tolist()
    return list(zip(*columns, strict=True))


def left_of(texts, **options):
    return [text for text, _, _ in results(Substrings.of(**options), documents_of(texts))]


@settings(max_examples=5 * settings().max_examples)
@given(st.data(), SIZES, st.booleans(), SHRINKING, st.booleans())
def test_it_equals_brute_force(data, size, all_copies, shrinking, grouped):
    texts = data.draw(corpora(size))
    groups = [number % 2 for number in range(len(texts))] if grouped else None
    documents = documents_of(texts)
    if groups:
        documents = replace(documents, groups=np.array(groups, np.uint64))
    method = Substrings.of(min_bytes=size, all_copies=all_copies, **shrinking)
    masks = by_brute_force(texts, size, all_copies, groups)
    expected = [cut(*each, size, **shrinking) for each in zip(texts, masks, strict=True)]
    assert results(method, documents) == expected


@settings(max_examples=3 * settings().max_examples)
@given(st.data(), SIZES, st.booleans(), st.booleans())
def test_references_come_first(data, size, all_copies, only):
    texts = data.draw(corpora(size))
    texts, references = texts[::2] * 2, texts[1::2]
    usage = Usage(references_only=only)
    method = Substrings(min_bytes=size, usage=usage, all_copies=all_copies, whole_words=False)
    masks = by_brute_force(texts, size, all_copies, references=references, only=only)
    expected = [cut(*each, size, False) for each in zip(texts, masks, strict=True)]
    assert results(method, documents_of(texts), documents_of(references, REFERENCE)) == expected


@given(st.data(), SIZES, st.booleans())
def test_the_two_twins_agree(data, size, all_copies):
    texts = [*data.draw(corpora(size)), "."]
    masks = SuffixArray(texts).repeated(size, all_copies), by_brute_force(texts, size, all_copies)
    assert all(np.array_equal(*each) for each in zip(*masks, strict=True))


@pytest.mark.parametrize("size", [100, 500])
def test_it_equals_a_suffix_array_on_real_text(size):
    texts = list(docstrings(1000))
    suffixes = SuffixArray(texts)
    for all_copies in (False, True):
        expected = list(map(cut, texts, suffixes.repeated(size, all_copies), repeat(size)))
        assert sum(removed > 0 for _, removed, _ in expected) > 20
        method = Substrings.of(min_bytes=size, all_copies=all_copies)
        assert results(method, documents_of(texts)) == expected


@given(st.data(), SIZES, st.booleans())
def test_a_frequent_key_may_come_in_blocks(data, size, all_copies):
    method = Substrings.of(min_bytes=size, all_copies=all_copies)
    keys = sort_rows(method.sign(documents_of(data.draw(corpora(size)) * 3))[0])
    for rows in np.split(keys, np.flatnonzero(run_starts(keys, 1))[1:])[:10]:
        verdicts = np.concatenate(list(method.find_frequent(np.array_split(rows, 4), None)))
        assert np.array_equal(sort_rows(verdicts), sort_rows(method.find(rows)))


def test_a_cut_leaves_whole_words_and_the_whitespace_between_them():
    texts = ["red-one two three four-up", "blue-one two three four-down"]
    assert left_of(texts, min_bytes=10, whole_sentences=False)[1] == "blue-one  four-down"
    assert left_of(texts, min_bytes=10, whole_words=False)[1] == "bluedown"


def test_a_cut_looks_for_whitespace_within_64_bytes():
    letters = "".join(random.Random(0).choices("abcdefghij", k=200))
    for spared, word in [(True, letters[:63]), (False, letters[:64])]:
        texts = [f"{first}{word} {letters[100:]}" for first in "12"]
        left = left_of(texts, min_bytes=100, whole_sentences=False)
        assert left[1] == (f"2{word} " if spared else "2")


def test_only_a_document_that_is_cut_to_whitespace_is_dropped():
    texts = ["one two three", "\tone two three\n", " \n", "", None]
    kept = [keep for _, _, keep in results(Substrings.of(min_bytes=13), documents_of(texts))]
    assert kept == [True, False, True, True, True]


@pytest.mark.parametrize("unit", ["a", " ", "ab", "語", "0, ", "a long line, again and again\n"])
def test_a_long_run_makes_few_keys(unit):
    text = unit * (2**20 // len(unit))
    keys, _, _ = two_rounds(Substrings.of(), documents_of([text]))
    assert len(keys) < 10
    assert left_of([text], whole_words=False) == [unit]


def test_short_runs_make_no_more_keys_than_other_text():
    rng = random.Random(0)
    for unit in [*map(chr, range(128)), "0,", ". ", "─", "é"]:
        text = "".join(f"{unit * rng.randint(50, 150)}{number}" for number in range(200))
        assert Substrings.of().sign(documents_of([text])).nbytes < len(text.encode())


def test_copies_send_no_flanks():
    texts = [text for text in docstrings(100) if len(text) > 600]
    once, often = (two_rounds(Substrings.of(), documents_of(texts * n))[1] for n in (1, 5))
    assert len(once) == len(often)


def test_verdicts_on_another_text_are_refused():
    method, text = Substrings.of(min_bytes=5), "one two three"
    verdicts = two_rounds(method, documents_of([text, text]))[-1]
    with pytest.raises(ValueError, match="not the one that was judged"):
        method.apply(documents_of([text, "one"]), verdicts)
