import itertools
import sys
import unicodedata
from dataclasses import asdict

import pyarrow as pa
import pytest
from datatrove.utils import text as datatrove
from hypothesis import given
from hypothesis import strategies as st

from daskdedup.config import TextNormConfig
from daskdedup.text import unicode
from daskdedup.text.normalize import lower, simplify
from support.texts import docstrings

EVERY_CHARACTER = "".join(map(chr, [*range(0xD800), *range(0xE000, sys.maxunicode + 1)]))
FRAGMENTS = [
    *"aZ 09.,'\n\t\x00\x1c\x85\xa0\u2000ΣσİKé한１٣٫،⎖’;\u0301\u0345\u034f\u0f73",
    *"\u1b44\u302e\u16ff\U0001d160\U0001d165\U0001d16d\U00016ff0",
    *["Monday", "august", "uesday", "may", "plain words to fill a whole vector, "],
]
CONFIGS = [
    TextNormConfig(),
    TextNormConfig(norm_weekdays=True, norm_monthnames=True),
    TextNormConfig(lowercase=False, norm_monthnames=True, norm_unicode_diacritics=False),
    TextNormConfig(norm_whitespace=False, norm_numbers=False),
    TextNormConfig(remove_punctuation=False, norm_weekdays=True),
    TextNormConfig(*[False] * 7),
]
tricky_texts = st.lists(st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8")).map("".join)


def array(texts):
    return pa.array(texts, pa.large_string())


def assert_as_datatrove(texts, config):
    theirs = datatrove.TextNormConfig(**asdict(config))
    expected = [datatrove.simplify_text(text, theirs) for text in texts]
    assert simplify(array(texts), config).to_pylist() == expected


@pytest.mark.parametrize("config", CONFIGS)
def test_real_text_is_simplified_as_datatrove_does(config):
    assert_as_datatrove(docstrings(200), config)


@pytest.mark.parametrize("config", CONFIGS[:1] + CONFIGS[2:4])
def test_every_character_is_simplified_as_datatrove_does(config):
    blocks = range(0, len(EVERY_CHARACTER), 64)
    assert_as_datatrove(["x".join(EVERY_CHARACTER[i : i + 64]) for i in blocks], config)


@given(st.lists(tricky_texts), st.sampled_from(CONFIGS))
def test_tricky_text_is_simplified_as_datatrove_does(texts, config):
    assert_as_datatrove(texts, config)


@pytest.mark.parametrize("switches", list(itertools.product([False, True], repeat=5)))
def test_every_combination_of_switches_follows_datatrove(switches):
    pairs = [f"{one}{other}" for one in FRAGMENTS for other in FRAGMENTS]
    assert_as_datatrove([*pairs, "".join(pairs)], TextNormConfig(*switches))


def test_marks_that_stay_are_put_in_canonical_order():
    marks = "a\u0301\u034f\u0f73\u1b44\u302e\U0001d160\U0001d165\U0001d16d\U00016ff0"
    assert_as_datatrove(list(map("".join, itertools.product(marks, repeat=4))), TextNormConfig())


def test_sigma_is_final_where_python_says_so():
    chars = [char for char in EVERY_CHARACTER if unicodedata.category(char) not in ("Cn", "Co")]
    texts = [f"{char}Σ a{char}Σ aΣ{char} aΣ{char}a" for char in chars]
    assert lower(array(texts)).to_pylist() == [text.lower() for text in texts]


@pytest.mark.parametrize("prefix", ["P", "Mn", "Nd"])
def test_categories_are_complete(prefix):
    expected = [char for char in EVERY_CHARACTER if unicodedata.category(char).startswith(prefix)]
    assert list(unicode.in_category(prefix)) == expected


def test_long_runs_take_linear_time():
    size = 1_000_000
    texts = ["\u302e\u1b44" * size, "Σ" + "'" * size + "Σ", "1." * size]
    expected = ["\u1b44" * size + "\u302e" * size, "σ ς", " ".join("0" * (size // 2))]
    assert simplify(array(texts), TextNormConfig()).to_pylist() == expected


@given(st.lists(st.binary()))
def test_malformed_bytes_pass_through(blobs):
    texts = pa.array(blobs, pa.large_binary()).view(pa.large_string())
    expected = [
        blob.decode(errors="surrogateescape").lower().encode(errors="surrogateescape")
        for blob in blobs
    ]
    assert lower(texts).view(pa.large_binary()).to_pylist() == expected
