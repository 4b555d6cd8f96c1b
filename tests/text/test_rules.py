from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
import spacy
from datatrove.utils.text import simplify_text
from hypothesis import given, settings
from hypothesis import strategies as st

from daskdedup.text.languages.spacy import sentencizer
from daskdedup.text.languages.spacy.rules import RuleTokenizer
from support.spacy_rules import (
    CODES,
    assert_same_as_datatrove,
    datatrove_tokenizer,
    fragments,
    in_bytes,
    per_text,
    strings,
)
from support.texts import docstrings

tokenizer = cache(RuleTokenizer)

GAPS = ["", "", "", " ", " ", " ", "  ", "\n", " \n", "\t ", "\xa0", "\u2003", "\x1c"]
FILLERS = ["Ab", "AB", "word", "слово", "λόγος", "12", *"a字0..!?。,'\"():-_/…"]
PLAIN_TAIL = " and enough plain words follow it for the kernel to read a whole block"


def compose(code, random):
    groups = [*fragments(code), FILLERS, FILLERS]
    parts = (random.choice(random.choice(groups)) for _ in range(random.randint(1, 12)))
    return random.choice(GAPS) + "".join(part + random.choice(GAPS) for part in parts)


def test_there_are_57_languages():
    assert len(CODES) == 57


@pytest.mark.parametrize("code", CODES)
@settings(max_examples=settings().max_examples // 12)
@given(random=st.randoms(use_true_random=True))
def test_text_made_of_a_languages_own_rules_splits_as_in_datatrove(code, random):
    texts = [compose(code, random) + random.choice(["", PLAIN_TAIL]) for _ in range(10)]
    assert_same_as_datatrove(tokenizer(code), code, texts)


@pytest.mark.parametrize("code", CODES)
def test_special_cases_split_as_in_datatrove(code):
    cases = sorted(datatrove_tokenizer(code).tokenizer.Defaults.tokenizer_exceptions)
    text = " ".join(f"{case} ({case})" for case in cases[:: 1 + len(cases) // 1500]) + PLAIN_TAIL
    expected = datatrove_tokenizer(code).word_tokenize(text)
    assert [word[:-1] for word in tokenizer(code).words(strings([text]))[0].tolist()] == expected


@pytest.mark.parametrize("prepare", [str, simplify_text])
def test_real_text_splits_as_in_datatrove(prepare):
    assert_same_as_datatrove(tokenizer("en"), "en", [prepare(text) for text in docstrings(150)])


@given(st.lists(st.text(max_size=60), max_size=4))
def test_any_text_splits_as_in_datatrove(texts):
    assert_same_as_datatrove(tokenizer("xx"), "xx", texts)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("en", ""),
        ("en", " "),
        ("en", "One. "),
        ("en", " One.  Two.\n"),
        ("en", "so that) :)02:10 and :)02:10"),
        ("en", "i dont know im 0km away and cannot say" + PLAIN_TAIL),
        ("en", "abcdefgh abcdefghijklmnop abcdefghijklmnopq naïve a{b a`b" + PLAIN_TAIL),
        ("en", f"0 $ é {'long' * 15}x {'long' * 16} {'long' * 40}0km im a\xa0b " * 3),
        ("es", "Los EE. UU. y los EE.  UU. y (EE. UU.)." + PLAIN_TAIL),
        ("bg", "ябълки круши и др. плодове" + PLAIN_TAIL),
        ("id", "kata-katanya<ab>lain" + PLAIN_TAIL),
    ],
)
def test_corner_cases_split_as_in_datatrove(code, text):
    assert_same_as_datatrove(tokenizer(code), code, [text])


def test_is_alpha_is_an_ordinary_word():
    assert per_text(tokenizer("en").words(strings(["IS_ALPHA x"]))) == [["IS_ALPHA ", "x "]]


# Each part but the middle one is repeated.
LONG = [
    ("en", "a", "", ""),
    ("en", "!", "", ""),
    ("en", "(", "a", ")"),
    ("en", "a", "", "?"),
    ("en", ":", "a-", "a:"),
    ("en", "a.", "-b", ""),
    ("en", ":) ", "", ". "),
    ("en", "\n", "", " "),
    ("el", "!", "", "α"),
    ("el", "1", "", "a"),
    ("fr", "a", "", "!"),
    ("fr", "】", "", ""),
    ("hu", "1", "", ")"),
    ("id", "x", "<a", "!"),
    ("id", "x", "<ab>", ""),
    ("it", "1", "", "!"),
    ("pt", "a", "", ""),
    ("tr", "a", "", ")"),
    ("tr", "【", "", "1."),
]


@pytest.mark.parametrize(("code", "left", "middle", "right"), LONG)
def test_long_runs_split_as_in_datatrove_and_huge_ones_finish(code, left, middle, right):
    assert_same_as_datatrove(tokenizer(code), code, [left * 80 + middle + right * 80])
    huge = left * 300_000 + middle + right * 300_000  # quadratic work would take many minutes
    words = tokenizer(code).words(strings([huge])).strings
    assert words.buffers()[2].to_pybytes().replace(b" ", b"").decode() == "".join(huge.split())
    assert tokenizer(code).spans(strings([huge])).ends[-1] >= len(huge.encode()) - 1


def test_results_stay_right_after_more_chunks_than_are_remembered():
    text = " ".join(f"({number})" for number in range(10, 100_000))
    expected = [word for number in range(10, 100_000) for word in ("( ", f"{number} ", ") ")]
    assert per_text(tokenizer("xx").words(strings([text, text]))) == [expected, expected]


def test_threads_get_the_results_of_one_thread():
    batch = strings(docstrings())
    expected = per_text(tokenizer("en").words(batch))
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(RuleTokenizer("en").words, [batch] * 8):
            assert per_text(result) == expected


def test_a_slice_of_a_batch_gives_a_slice_of_the_result():
    batch = strings(docstrings(20))
    for split in tokenizer("en").words, tokenizer("en").sentences, tokenizer("en").spans:
        assert per_text(split(batch[5:9])) == per_text(split(batch))[5:9]
        assert per_text(split(batch[:0])) == []


BYTES = st.binary(max_size=3) | st.sampled_from(
    [b" ", b"\n", b".", b":)", b"plain words ", b"\xc2", b"\xa0", b"\xe2\x80", b"\xf0\x9f", b"\x82"]
)


@given(st.lists(st.lists(BYTES, max_size=30).map(b"".join), max_size=4))
def test_no_bytes_are_lost_or_invented_in_invalid_utf8(texts):
    batch = pa.array(texts, pa.large_binary()).view(pa.large_string())
    words, starts = tokenizer("en").words(batch)
    for text, pieces in zip(texts, per_text((words.view(pa.large_binary()), starts)), strict=True):
        visible = (bytes(b for b in data if 32 < b < 128) for data in (text, b"".join(pieces)))
        assert next(visible) == next(visible)
    assert tokenizer("en").count_words(batch, 1000).tolist() == np.diff(starts).tolist()
    for text, ends in zip(texts, per_text(tokenizer("en").spans(batch)), strict=True):
        assert ends == sorted(ends)
        assert all(0 < end <= len(text) for end in ends)


def test_the_sentencizer_alone_takes_the_tokens_of_another_segmenter():
    texts = ["", 'Café "ouvert." Oui!? 好。再见', *docstrings(30)]
    pipeline = spacy.blank("xx")
    pipeline.add_pipe("sentencizer")
    docs = list(pipeline.pipe(texts))
    tokens = [in_bytes(doc.text, t.idx, t.idx + len(t)) for doc in docs for t in doc]
    starts = np.cumsum([0, *map(len, docs)])
    spans = sentencizer.spans(strings(texts), np.array(tokens), starts)
    assert per_text(spans) == [in_bytes(d.text, *(s.end_char for s in d.sents)) for d in docs]


def test_the_sentencizer_refuses_the_tokens_of_other_texts():
    with pytest.raises(ValueError, match="do not belong"):
        sentencizer.spans(strings(["a"]), np.array([[0, 1]]), np.array([0, 2]))
