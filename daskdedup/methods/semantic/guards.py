"""What two texts must agree and differ in, besides their cosine, before they count as a match.

Embeddings hardly change with a number, a "not" or a word that the model does not know, so two texts
must agree in those `essentials`. Nor do they change much when a word becomes its opposite, or when
two words change places. `find_matches` tests each pair for that, by the two texts' `GUARD`.
"""

import re
from collections.abc import Iterator
from itertools import pairwise, product
from zlib import crc32

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.hashing.digests import xxh128
from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.methods.core.documents import Rows
from daskdedup.methods.core.normalizing import DEFAULT_STEPS
from daskdedup.text.embedding.embedder import Embedder
from daskdedup.text.embedding.numbers import numbers_in, numbers_in_order
from daskdedup.text.normalize import Normalizer
from daskdedup.text.words import hash_words

WORD_HASHES = 128  # a text with more distinct words is represented by those with the least hashes
ORDER_HASHES = 64  # likewise

# Texts with one `wording`, which leaves out case and `TRIFLES`, always pass. Others do not if they
# have `opposites`, if one reverses any of the other's `orders`, or if they share most `words`.
GUARD = np.dtype(
    [
        ("wording", np.uint64),
        ("opposites", np.uint32, 2),
        ("orders", np.uint32, ORDER_HASHES),
        ("words", np.uint32, WORD_HASHES),
    ]
)

NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|without)\b|n['’]t\b"
    r"|\b(?:is|are|was|were|do|does|did|has|have|had|ca|wo|could|should|would|must|ai)nt\b",
    re.IGNORECASE,
)

# Articles, quotation marks and the punctuation of sentences. Signs such as those of "C#", "a - b"
# and "5!" are not among them.
TRIFLES = re.compile(
    r"(?<!\S)(?:an?|the)\s+(?=\w)"
    r"|[\"'‘’“”]"
    r"|(?:[.,;:?]|(?<!\d)!){1,3}(?![^\s\"'’”])"
)
HYPHEN = re.compile(r"(?<=[a-z]{2})-(?=[a-z]{2})")
WORD = re.compile(r"(?:non-)?\w[\w+#]*")  # "C++" and "C#" are not "C"

# At most 32 pairs. The words on one side of a pair mean much the same.
OPPOSITES = [
    [set(side.split()) for side in pair.split("/")]
    for pair in (
        "ascending increasing increase increases / descending decreasing decrease decreases",
        "maximum max largest biggest greatest highest / minimum min smallest lowest",
        "more greater larger bigger higher above / less fewer smaller lower below",
        "longest longer / shortest shorter",
        "fastest faster / slowest slower",
        "oldest older / youngest younger newest newer",
        "best better good / worst worse bad",
        "advantage advantages pros / disadvantage disadvantages cons",
        "most / least",
        "first / last",
        "before / after",
        "left / right",
        "even / odd",
        "positive non-negative / negative",
        "true / false",
        "uppercase / lowercase",
        "horizontal horizontally / vertical vertically",
        "add adds insert inserts / remove removes delete deletes subtract subtracts",
        "encode encodes encrypt encrypts / decode decodes decrypt decrypts",
        "enable / disable",
        "import / export",
        "upload / download",
        "buy / sell",
        "gain / lose",
        "man men male boy boys / woman women female girl girls",
    )
]

# It matters on which side of these another word stands. "into" counts as "to".
PIVOTS = {"to", "from", "than", "by", "instead", "before", "after"}
FILLERS = {"a", "an", "the", "of", "in", "that", "and", "is", "equivalent"}  # are passed over
WORDS_BEFORE, WORDS_AFTER = 6, 2

Order = tuple[str, str, str]  # two words or numbers as they follow each other, around any pivot


def essentials(texts: pa.LargeStringArray, embedder: Embedder) -> Rows:
    """A hash of each text's numbers, its unknown words, and whether it has a negation."""

    def spelled(text: str) -> str:
        parts = sorted(numbers_in(text)), sorted(embedder.unknown_words(text))
        return ascii((*parts, bool(NEGATION.search(text))))

    return xxh128(pa.array(map(spelled, texts.to_pylist()), pa.large_string()))[:, 0]


def guards_of(texts: pa.LargeStringArray) -> NDArray[np.void]:
    """The `GUARD` of each text."""
    guards, wordings = np.zeros(len(texts), GUARD), []
    for guard, scalar in zip(guards, texts, strict=True):
        text = scalar.as_py().lower()
        words = WORD.findall(text)
        wordings.append(" ".join(HYPHEN.sub(" ", TRIFLES.sub("", text)).split()))
        guard["opposites"] = _opposites(set(words))
        hashes = _order_hashes({*_around_pivots(words), *_successive_numbers(text)})
        guard["orders"][: len(hashes)] = hashes
    guards["wording"] = xxh128(pa.array(wordings, pa.large_string()))[:, 0]
    guards["words"] = _word_sets(texts)
    return guards


def _opposites(words: set[str]) -> list[int]:
    """Two masks: of the `OPPOSITES` of which `words` has only the first side, and the second."""
    masks = [0, 0]
    for bit, (first, second) in enumerate(OPPOSITES):
        if (lacks_first := words.isdisjoint(first)) != words.isdisjoint(second):
            masks[lacks_first] |= 1 << bit
    return masks


def _around_pivots(words: list[str]) -> Iterator[Order]:
    words = ["to" if word == "into" else word for word in words if word not in FILLERS]
    for i, word in enumerate(words):
        if word in PIVOTS:
            before, after = words[max(i - WORDS_BEFORE, 0) : i], words[i + 1 : i + 1 + WORDS_AFTER]
            yield from product(before, [word], after)


def _successive_numbers(text: str) -> Iterator[Order]:
    return ((first, "", second) for first, second in pairwise(numbers_in_order(text)))


def _order_hashes(orders: set[Order]) -> list[int]:
    """The least hashes of `orders`, ascending. That of a reversed order differs in its last bit.

    An order is left out if its reverse is there too.
    """
    hashes = {
        crc32(f"{min(a, b)} {pivot} {max(a, b)}".encode()) << 2 & 0xFFFFFFFF | 2 | (a < b)
        for a, pivot, b in orders
        if (b, pivot, a) not in orders
    }
    return sorted(hashes)[:ORDER_HASHES]


def _word_sets(texts: pa.LargeStringArray) -> NDArray[np.uint32]:
    """For each text, the least hashes of its words in ascending order, and then zeros."""
    hashes, starts = hash_words(texts, Normalizer(DEFAULT_STEPS, False), symbols=False)
    owners = np.arange(len(texts), dtype=np.uint64).repeat(np.diff(starts))
    words = sort_rows(np.column_stack([owners, hashes >> np.uint64(32) | np.uint64(1)]))
    owners, hashes = words[run_starts(words, 2)].T
    places = np.arange(len(owners)) - owners.searchsorted(owners)
    sets, fits = np.zeros((len(texts), WORD_HASHES), np.uint32), places < WORD_HASHES
    sets[owners[fits], places[fits]] = hashes[fits]
    return sets
