import unicodedata
from dataclasses import replace

import pyarrow as pa
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from daskdedup.methods.core.normalizing import DEFAULT_STEPS
from daskdedup.text import unicode
from daskdedup.text.normalize import Normalizer
from support.texts import docstrings
from support.words_twin import normalized

FRAGMENTS = [
    *"aZ 09.,'([\n\t\x00\xa0\u200b\u00ad-−–+*=≠≤＝１²½…ΣςİßKéêệ한가字かｶﾞがำน้าﷺ㌖´¨یيَّـ",
    *"\u0301\u0302\u0323\u0344\u0f71\u0f73\u0f72\u1100\u1161\u11a8\u0e4d\u09c7\u09be\u0928\u093c\u094d",
    *["ab", "plain words to fill a whole vector, "],
]
CONFIGS = [
    DEFAULT_STEPS,
    replace(DEFAULT_STEPS, lowercase=False, remove_punctuation=False),
    replace(DEFAULT_STEPS, norm_unicode_diacritics=True),
]
tricky_texts = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


def apply(*texts, config=DEFAULT_STEPS, **steps):
    normalizer = Normalizer(replace(config, **steps), as_datatrove=False)
    return normalizer.apply(pa.array(texts, pa.large_string())).to_pylist()


@pytest.mark.parametrize(
    "texts",
    [
        ("6-(-2)", "(-6)+(-2)", "6 2"),
        ("12 * 4", "12 / 4", "12 ** 4", "12 × 4"),
        ("C++", "C#", "C"),
        ("x < y", "x > y", "x ≤ y", "x = y", "x ≠ y"),
        ("等于-2", "等于2"),
        ("bà", "ba", "bá"),
        ("かぎ", "かき"),
        ("पुल", "पल"),
        ("เสือ", "เสื้อ"),
        ("１５００円", "５００円"),
        ("سأل", "سال"),
    ],
)
def test_texts_that_mean_different_things_stay_apart(texts):
    assert len(set(apply(*texts))) == len(texts)


@pytest.mark.parametrize(
    "texts",
    [
        ("ＰＣ　１５００", "pc 1500"),
        ("ｶﾞｲﾄﾞ", "ガイド"),
        ("STRASSE", "Straße"),
        ("ΟΔΟΣ", "οδος", "οδοσ"),
        ("ﬁnal", "final", "fi\u00adnal"),
        ("کتابی", "كتابي", "كِتَابِي", "كتـــابي"),
        ("שָׁלוֹם", "שלום"),
        ("COVID-19", "covid 19"),
        ("well-known", "well known", "well—known"),
        ("x−1", "x -1", "x–1", "ｘ－１"),
        ("a+b", "a + b"),
        ("½", "1/2"),
        ("don’t", "don't", "don´t"),
        ("नमस्ते।", "नमस्ते"),
    ],
)
def test_other_spellings_of_one_text_become_equal(texts):
    assert len(set(apply(*texts))) == 1


@given(st.lists(tricky_texts, max_size=8), st.sampled_from(CONFIGS))
@settings(max_examples=300)
def test_tricky_text_is_normalised_as_the_twin_does(texts, config):
    assert apply(*texts, config=config) == [normalized(text, config) for text in texts]


def test_real_text_is_normalised_as_the_twin_does():
    texts = docstrings(200)
    assert apply(*texts) == list(map(normalized, texts))


def test_every_character_is_normalised_as_the_twin_does_however_it_is_composed():
    # `regex`, which the twin uses, also knows the characters of later versions of Unicode.
    known = [char for char in unicode.varied() if unicodedata.category(char) not in ("Cn", "Cs")]
    chars = regex.sub("[\u3400-\u9fff]", "", "".join(known))
    texts = [" ".join(chars[start : start + 50]) for start in range(0, len(chars), 50)]
    expected = list(map(normalized, texts))
    assert apply(*texts) == expected
    assert apply(*(unicodedata.normalize("NFD", text) for text in texts)) == expected


def test_the_other_steps_work_under_these_rules():
    assert apply("Up ３.5% on MONDAY", norm_numbers=True, norm_weekdays=True) == [
        "up 0 % on WEEKDAY"
    ]
    assert apply("a,  b\nc-d", norm_whitespace=False) == ["a   b\nc d"]


def test_no_mark_is_lost_from_a_letter_with_a_million():
    [result] = apply("x" + "\u0301\u0323" * 500_000)
    assert (result.count("\u0301"), result.count("\u0323")) == (500_000, 500_000)
