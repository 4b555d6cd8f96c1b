"""The kernels that keep cuts from harming a text, against their twins and on hostile input."""

import random
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.lines.spared import belong_to_text
from _daskdedup.sentences.spared import shrink_runs
from _daskdedup.substrings.cuts import cut_ranges
from support import shrinking_twin
from support.markdown_judge import blocks_of, is_broken

WORDS = [
    *["a", "vs", "it", "word", "sentences", "Dr", "Corp", "Words", "U.S"],
    *["3", "12", "1999", "B.1.", "é", "語"],
    *["ไทย", "नमस्ते", "f(x)", "x = 1", "import", "from", "BIG NEWS OF TODAY", "w" * 30, "語" * 180],
    *[*'....!?。。।:,;{}|"”“」•', "```", "//"],
]
SPACES = ["", "", " ", " ", " ", "   ", "\t", "\u3000"]
MARGINS = [*[""] * 9, " ", "  ", "    ", "\t", "> ", ">> ", "- ", "1. ", "   - ", "\xa0"]
MARKUP = ["```", "```", "````", "```py", "~~~", "|a|b|", "a|b", "|-|:-:|", "-|-", "|", "", "", "2."]
SEEDS = st.integers(0, 2**32)
TEXTS_A_SEED = 10


def any_text(rng):
    def line():
        if rng.random() < markup:
            return rng.choice(MARKUP)
        return "".join(rng.choice(WORDS) + rng.choice(SPACES) for _ in range(rng.randint(0, most)))

    markup, most = rng.choice([0, 0.1, 0.5]), rng.choice([2, 5, 20])
    lines = [rng.choice(MARGINS) + line() for _ in range(rng.randint(0, 14))]
    return rng.choice(["\n", "\n", "\r\n"]).join(lines)


def markdown(rng):
    """Well-formed Markdown, with blocks in lists and in quotes, in which no two lines are alike."""
    names = iter(range(1000, 10_000))

    def paragraph():
        return [f"Sentence {next(names)}. Another {next(names)}." for _ in range(rng.randint(1, 3))]

    def fence():
        sign = rng.choice(["```", "~~~", "````"])
        inner = rng.choice([[], [""], ["```", *paragraph(), "```"] * (sign != "```")])
        return [f"{sign}c{next(names)}", *paragraph(), *inner, *paragraph(), sign]

    def table():
        edge = rng.choice(["| ", ""])
        rows = [f"{edge}Cell {next(names)}. More text. | Cell {next(names)}." for _ in range(3)]
        return [rows[0], f"{edge}{'-' * (next(names) - 997)} | ---", *rows[1:]]

    def quote():
        return [f"> {line}" for line in rng.choice([fence, table, paragraph])()]

    def item():
        inner = ["", *rng.choice([fence, table])()]
        return [f"10. Entry {next(names)}. Text {next(names)}.", *(f"    {line}" for line in inner)]

    kinds = [paragraph, paragraph, paragraph, fence, table, quote, item]
    return "\n\n".join("\n".join(rng.choice(kinds)()) for _ in range(rng.randint(1, 6)))


def texts_of(*texts):
    return pa.array(texts, pa.large_string())


def lines_cut(text, frequent):
    rows = np.column_stack([np.ones(len(frequent)), frequent]).astype(np.uint64)
    return rows[~belong_to_text(texts_of("```\nanother text", text), rows), 1].tolist()


def ranges_cut(text, repeats):
    """The ranges of bytes that are cut, if the ranges in `repeats` are those of repeated bytes."""
    starts, stops = np.array(repeats, np.uint64).reshape(-1, 2).T
    places = (starts << 28 | stops - starts) << 8
    verdicts = np.column_stack([0 * places, places, 0 * places, 0 * places + 2])
    owners = np.zeros(len(verdicts), np.intp)
    return cut_ranges(texts_of(text), owners, verdicts, 1, False, False, True, True)[
        :, 1:3
    ].tolist()


def sentences_cut(sentences, repeated, trusted=False):
    starts = np.array([0, 1, 1 + len(sentences)])
    texts, pieces = texts_of("```", "".join(sentences)), texts_of("```", *sentences)
    return np.flatnonzero(
        shrink_runs(texts, pieces, starts, [False, *repeated], trusted)[1:]
    ).tolist()


def some_lines(rng, text):
    share = rng.choice([0.4, 0.8])
    return [i for i in range(text.count("\n") + 1) if rng.random() < share]


def some_ranges(rng, text):
    bounds = sorted(rng.sample(range(len(text) + 1), min(len(text) + 1, rng.choice([2, 4, 10]))))
    return list(zip(bounds[::2], bounds[1::2], strict=False))


def some_sentences(rng, text):
    """The text in pieces that start with their whitespace, and a flag for most of them."""
    ends = [at for at in range(1, len(text)) if text[at - 1] in ".。`|" and rng.random() < 0.8]
    sentences = [text[start:stop] for start, stop in pairwise([0, *ends, len(text)])]
    return sentences, [rng.random() < 0.7 for _ in sentences]


def cases(seed, make):
    rng = random.Random(seed)
    return [(rng, make(rng)) for _ in range(TEXTS_A_SEED)]


@given(SEEDS)
def test_the_lines_that_go_are_the_twins(seed):
    for rng, text in cases(seed, any_text):
        frequent = some_lines(rng, text)
        assert lines_cut(text, frequent) == shrinking_twin.lines_to_cut(text, frequent), text


@given(SEEDS)
def test_repeats_shrink_as_in_the_twin(seed):
    for rng, text in cases(seed, any_text):
        repeats = some_ranges(rng, text)
        offsets = np.array([0, *accumulate(len(char.encode()) for char in text)])
        expected = [
            offsets[[*each]].tolist() for each in shrinking_twin.whole_sentences(text, repeats)
        ]
        assert ranges_cut(text, [offsets[[*each]] for each in repeats]) == expected, text


@given(SEEDS)
def test_runs_of_sentences_shrink_as_in_the_twin(seed):
    for rng, text in cases(seed, any_text):
        case = *some_sentences(rng, text), rng.random() < 0.2
        assert sentences_cut(*case) == list(shrinking_twin.sentences_to_cut(*case)), case


@given(SEEDS)
def test_no_cut_breaks_what_markdown_it_takes_for_a_block(seed):
    rng, text = cases(seed, markdown)[0]
    gone = lines_cut(text, some_lines(rng, text))
    left = "\n".join(line for i, line in enumerate(text.split("\n")) if i not in gone)
    assert blocks_of(left) == blocks_of(text)

    left = text
    for start, stop in ranges_cut(text, some_ranges(rng, text))[::-1]:
        left = left[:start] + left[stop:]
    assert not is_broken(text, left), (text, left)

    sentences, repeated = some_sentences(rng, text)
    gone = sentences_cut(sentences, repeated)
    left = "".join(each for i, each in enumerate(sentences) if i not in gone)
    assert not is_broken(text, left), (text, left)


@pytest.mark.parametrize(
    "unit",
    ["`", "a\n", "\r\n", " ", "```\n", "> ", "- ", "|a|\n\n", "1. ```\n   ", "a. ", ")", "。"],
)
def test_hostile_texts_are_read_in_one_pass(unit):
    """A kernel that went over the text again for each line or repeat would not finish."""
    copies = 200_000
    text, size = f"Start here.\n\n{unit * copies}", len(unit.encode())
    assert lines_cut(text, range(text.count("\n") + 1))[0] == 0
    repeats = np.arange(2 * copies).reshape(-1, 2)[: copies // 2] * size + 13
    assert ranges_cut(text, np.concatenate([[[0, 12]], repeats]))[0][0] == 0
    if unit.strip():  # no sentence is only whitespace
        sentences = ["Start here.", " Own words.\n\n", *[unit] * copies]
        repeated = [True, *[False, True] * (copies // 2), False]
        assert sentences_cut(sentences, repeated)[0] == 0


def test_rows_outside_the_texts_are_refused():
    with pytest.raises(ValueError, match="within"):
        lines_cut("one line", [1])
    with pytest.raises(IndexError):
        belong_to_text(texts_of("one line"), np.array([[1, 0]], np.uint64))
    with pytest.raises(ValueError, match="add up"):
        shrink_runs(texts_of("One. Two."), texts_of("One."), np.array([0, 1]), [True], False)
