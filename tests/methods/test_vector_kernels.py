"""The kernels of `semantic` beside slow, obvious twins."""

import re
from itertools import pairwise, repeat

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from _daskdedup.vectors.matches import find_matches
from _daskdedup.vectors.nearest import keep_highest
from _daskdedup.vectors.units import LENGTH, coarse, quantize
from daskdedup.methods.semantic.guards import WORD_HASHES, guards_of

generators = st.integers(0, 2**32).map(np.random.default_rng)
DROPPED, FOLLOWER, LEADER = range(3)
MOST_MATCHES = 6


@given(generators, st.integers(1, 40), st.sampled_from([1e-30, 1, 1e30]))
def test_vectors_are_scaled_and_rounded(rng, width, scale):
    vectors = (rng.normal(size=(5, width)) * scale).astype(np.float32)
    exact = vectors / np.linalg.norm(vectors.astype(float), axis=1, keepdims=True) * LENGTH
    rounded = quantize(vectors)
    assert rounded.shape[1] % 4 == 0 and not rounded[:, width:].any()
    assert np.abs(rounded[:, :width] - exact).max() <= 0.5001
    assert (coarse(rounded) == np.floor(rounded / 8 + 0.5)).all()
    assert not quantize(np.zeros_like(vectors)).any()


def test_coarse_products_are_exact_for_the_longest_vectors():
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), (4, 2**15))
    points = coarse(quantize(signs))
    assert (points @ points.T == points.astype(int) @ points.astype(int).T).all()


@given(generators, st.integers(1, 4), st.integers(1, 9))
def test_the_highest_scores_are_kept_and_the_first_wins_a_tie(rng, count, cut):
    scores, rows = rng.integers(5, size=(6, 10)).astype(np.float32), rng.permutation(6)
    highest, labels = np.full((6, count), -np.inf, np.float32), np.full((6, count), -1)
    for first, stop in (0, cut), (cut, 10):
        keep_highest(scores[rows, first:stop].copy(), rows, first, highest, labels)
    assert (labels == np.argsort(-scores, axis=1, kind="stable")[:, :count]).all()


def guards(texts):
    """For rows of texts, one for each part."""
    flat = pa.array(np.ravel(texts), pa.large_string())
    return guards_of(flat).reshape(len(texts), -1).view(np.uint64)


def passes(a, b, most_shared):
    """For texts of the words that the test below draws."""
    words = set(a.split()), set(b.split())
    opposed = sorted(sorted(each & {"odd", "even"}) for each in words) == [["even"], ["odd"]]
    orders = [set(pairwise(re.findall(r"\d", each))) for each in (a, b)]
    turned = [{pair[::-1] for pair in each} for each in orders]
    reverses = (orders[0] - turned[0]) & (turned[1] - orders[1])
    shared = len(words[0] & words[1]) / len(words[0] | words[1])
    return a == b or not (opposed or (most_shared < 1 and (reverses or shared >= most_shared)))


def least_cosine(ours, theirs):
    lengths = np.linalg.norm([ours, theirs], axis=2)
    if ((lengths[0] > 0) != (lengths[1] > 0)).any():
        return 0
    filled = lengths[0] > 0
    return ((ours * theirs).sum(axis=1)[filled] / lengths.prod(axis=0)[filled]).min()


def twin(vectors, texts, threshold, most_shared, window):
    states, matches = [], []
    for later, ours in enumerate(texts):
        found = {FOLLOWER: 0, LEADER: 0}
        for earlier in [i for i, state in enumerate(states) if state != DROPPED][-window:]:
            if (
                found[states[earlier]] < MOST_MATCHES
                and all(map(passes, ours, texts[earlier], repeat(most_shared)))
                and least_cosine(vectors[later], vectors[earlier]) >= threshold
            ):
                found[states[earlier]] += 1
                matches.append((later, earlier))
        many = sum(found.values()) >= MOST_MATCHES
        states.append(LEADER if not found[LEADER] else DROPPED if many else FOLLOWER)
    return matches, states


@settings(max_examples=30)
@given(
    generators,
    st.integers(1, 2),
    st.sampled_from([0.3, 0.9]),
    st.sampled_from([0.5, 0.8, 1]),
    st.integers(1, 70),
)
def test_matches_are_those_of_the_twin(rng, parts, threshold, most_shared, window):
    given = rng.normal(1, size=(60, parts, 4)).astype(np.float32)
    given /= np.linalg.norm(given, axis=2, keepdims=True)
    given[rng.random(60) < 0.3, 1:] = 0
    vectors = quantize(given.reshape(60, -1))
    words = ["b", "c", "1", "2", "3", "odd", "even"]
    texts = [[" ".join(rng.choice(words, 3)) for _ in range(parts)] for _ in vectors]
    points, states = coarse(vectors), np.zeros(60, np.uint8)
    least = (threshold - 0.01) * (LENGTH / 8) ** 2
    later, earlier, _ = find_matches(
        points @ points.T, vectors, guards(texts), states, least, threshold, most_shared, window
    )
    expected = twin(vectors.reshape(given.shape) * 1.0, texts, threshold, most_shared, window)
    assert (list(zip(later, earlier, strict=True)), states.tolist()) == expected


def test_the_shared_words_of_long_texts_are_estimated():
    def match(start):
        spans = (range(at, at + 10 * WORD_HASHES) for at in (0, start))
        texts = [[" ".join(f"w{i}" for i in span)] for span in spans]
        vectors = quantize(np.ones((2, 4), np.float32))
        products, states = np.ones((2, 2), np.float32), np.zeros(2, np.uint8)
        return len(find_matches(products, vectors, guards(texts), states, 0, 0.9, 0.8, 9)[0])

    assert (match(WORD_HASHES // 2), match(3 * WORD_HASHES)) == (0, 1)
