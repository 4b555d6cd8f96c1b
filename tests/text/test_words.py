import pyarrow as pa
import pytest
import xxhash
from hypothesis import given, settings
from hypothesis import strategies as st

from daskdedup.config import TextNormConfig
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.text.normalize import Normalizer
from daskdedup.text.words import SEPARATORS, hash_pieces, hash_words
from support.sketches_twin import WORD, fold, runs
from support.texts import docstrings
from support.words_twin import split_words

MARKED = TextNormConfig(norm_numbers=False, norm_unicode_diacritics=False)
PROSE = TextNormConfig(norm_numbers=False)
CODE = TextNormConfig(False, True, False, False, False)
ALL = TextNormConfig(*[True] * 7)
CASED = TextNormConfig(lowercase=False, norm_numbers=False)
RAW = TextNormConfig(*[False] * 7)
FRAGMENTS = [
    *"aZ09@[`{/:  \n\t\x00\xa0\u200b་é_+€。字漢語かなカナกาน้\U00020000",
    *"Σ'.’\u0301\u0323≠\u037eİ",
    *["sixteen0letters0", "seventeen0letters", "x" * 70, "a b " * 40, "plain words to fill " * 120],
    *["Plain Words, to fill. " * 93, "y" * 2048, "слово " * 200, "1,5", "Monday"],
]
SIGNS = [*"--−+=*≤＋ (５7aBé’\u00ad\u0301字½", "ab"]
tricky_texts = st.lists(st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8")).map("".join)


def hashes(texts, config=PROSE, symbols=False, as_datatrove=True):
    normalizer = Normalizer(config, as_datatrove)
    return runs(*hash_words(pa.array(texts, pa.large_string()), normalizer, symbols))


def word_hash(word):
    data = word.encode()
    if len(data) > 16:
        return xxhash.xxh3_64_intdigest(data)
    head, tail = int.from_bytes(data[:8], "little"), int.from_bytes(data[8:], "little")
    return (fold(head ^ 0xA0761D64FFBD642F, tail ^ 0x8EBC6AF0FF88C6E3) + len(data)) % WORD


def twin(text, config, symbols, as_datatrove=True):
    return list(map(word_hash, split_words(text, config, symbols, as_datatrove)))


@given(
    st.lists(tricky_texts, max_size=4),
    st.sampled_from([PROSE, CASED, CODE, ALL, RAW]),
    st.booleans(),
)
def test_tricky_text_has_the_words_of_the_twin(texts, config, symbols):
    assert hashes(texts, config, symbols) == [twin(text, config, symbols) for text in texts]


@given(st.lists(st.text("aΣ'. ’\u0301\u0323É≠1", max_size=6), max_size=4), st.integers(2025, 2050))
def test_unusual_words_among_plain_ones_are_rewritten_as_in_the_whole_text(unusual, before):
    text = ("Plain words " * 200)[:before] + "".join(each + "to fill " * 30 for each in unusual)
    assert hashes([text]) == [twin(text, PROSE, False)]


@given(
    st.lists(st.sampled_from([*FRAGMENTS, *SIGNS])).map("".join),
    st.sampled_from([MARKED, PROSE, CASED, CODE]),
    st.booleans(),
)
def test_the_default_rules_give_the_words_of_the_twin(text, config, symbols):
    assert hashes([text], config, symbols, False) == [twin(text, config, symbols, False)]


@given(st.lists(st.lists(st.sampled_from(SIGNS), max_size=8), max_size=4), st.integers(2025, 2050))
@settings(max_examples=400)
def test_signs_among_plain_words_are_split_as_in_the_whole_text(unusual, before):
    text = ("Plain words " * 200)[:before] + ("to fill " * 30).join(map("".join, unusual))
    assert hashes([text], MARKED, False, False) == [twin(text, MARKED, False, False)]


@pytest.mark.parametrize("as_datatrove", [True, False])
def test_every_character_has_the_role_that_the_twin_gives_it(as_datatrove):
    texts = [f"{chr(code) * 2}a" for code in [*range(0, 0xD800, 13), *map(ord, SEPARATORS)]]
    config = PROSE if as_datatrove else MARKED
    expected = [twin(text, config, False, as_datatrove) for text in texts]
    assert hashes(texts, config, False, as_datatrove) == expected


@pytest.mark.parametrize("as_datatrove", [True, False])
@pytest.mark.parametrize(("config", "symbols"), [(PROSE, False), (CODE, True), (RAW, False)])
def test_real_text_has_the_words_of_the_twin(config, symbols, as_datatrove):
    texts = docstrings(100)
    expected = [twin(text, config, symbols, as_datatrove) for text in texts]
    assert hashes(texts, config, symbols, as_datatrove) == expected


def test_punctuation_that_only_rewriting_brings_forth_splits_no_word():
    text = "α\u037e" * 2000  # the Greek question mark decomposes into a semicolon
    assert hashes([text]) == [twin(text, PROSE, False)]


def test_words_that_differ_in_one_byte_or_in_length_have_different_hashes():
    words = {"a" * i + char + "a" * j for i in range(20) for j in range(20) for char in "abq\x00"}
    assert len(set(hashes([" ".join(words)], RAW)[0])) == len(words)


def test_in_code_every_symbol_counts_and_the_spaces_around_it_do_not():
    plus, minus, tight, less, more = hashes(
        ["3x + 5 = 20", "3x - 5 = 20", "x<y", "x < y", "x > y"], CODE, symbols=True
    )
    assert plus != minus
    assert tight == less != more


@pytest.mark.parametrize(
    "text",
    [
        "今天的天气很好我们一起去公园散步然后在湖边的小饭馆吃午饭",
        "きょうはとてもいいてんきなのでみんなでこうえんへさんぽにいきました",
        "วันนี้อากาศดีมากพวกเราจึงไปเดินเล่นที่สวนสาธารณะด้วยกัน",
    ],
)
def test_text_without_spaces_has_words_that_an_edit_elsewhere_leaves_alone(text):
    whole, shortened = hashes([text, text[1:]])
    assert len(text) / 6 < len(whole) < len(text)
    assert whole[2:] == shortened[2 - len(whole) :]


def test_a_tokenizers_words_get_the_same_hashes():
    texts = pa.array(["", "we cannot go to Llanfairpwllgwyngyll"], pa.large_string())
    words = TokenizerChoice("en").tokenizer().words(texts)
    assert runs(*hash_pieces(words)) == hashes(["", "we can not go to Llanfairpwllgwyngyll"], RAW)
