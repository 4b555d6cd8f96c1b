"""The kernels of `semantic` beside slow, obvious twins."""

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.vectors.matches import find_matches
from _daskdedup.vectors.nearest import keep_highest
from _daskdedup.vectors.units import LENGTH, coarse, quantize
from daskdedup.methods.semantic.guards import WORD_HASHES, word_sets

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


def twin(vectors, sets, digests, threshold, most_shared, window):
    states, matches = [], []
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    for later, words in enumerate(sets):
        found = {FOLLOWER: 0, LEADER: 0}
        for earlier in [i for i, state in enumerate(states) if state != DROPPED][-window:]:
            shared = len(words & sets[earlier]) / len(words | sets[earlier])
            allowed = digests[later] == digests[earlier] or shared < most_shared
            close = units[later] @ units[earlier] >= threshold
            if allowed and close and found[states[earlier]] < MOST_MATCHES:
                found[states[earlier]] += 1
                matches.append((later, earlier))
        many = sum(found.values()) >= MOST_MATCHES
        states.append(LEADER if not found[LEADER] else DROPPED if many else FOLLOWER)
    return matches, states


@given(generators, st.sampled_from([0.3, 0.9]), st.sampled_from([0.5, 0.8]), st.integers(1, 70))
def test_matches_are_those_of_the_twin(rng, threshold, most_shared, window):
    vectors = quantize(rng.normal(0.5, size=(60, 3)).astype(np.float32))
    texts = [" ".join(rng.choice(list("abcdef"), 4)) for _ in vectors]
    digests, states = rng.integers(9, size=60, dtype=np.uint64), np.zeros(60, np.uint8)
    words, points = word_sets(pa.array(texts, pa.large_string())), coarse(vectors)
    least = (threshold - 0.01) * (LENGTH / 8) ** 2
    later, earlier, _ = find_matches(
        points @ points.T, vectors, words, digests, states, least, threshold, most_shared, window
    )
    sets = [set(text.split()) for text in texts]
    expected = twin(vectors, sets, digests, threshold, most_shared, window)
    assert (list(zip(later, earlier, strict=True)), states.tolist()) == expected


def test_the_shared_words_of_long_texts_are_estimated():
    def match(start):
        texts = [" ".join(f"w{i}" for i in range(at, at + 10 * WORD_HASHES)) for at in (0, start)]
        vectors, digests = quantize(np.ones((2, 4), np.float32)), np.arange(2, dtype=np.uint64)
        arrays = vectors, word_sets(pa.array(texts, pa.large_string())), digests
        products, states = np.ones((2, 2), np.float32), np.zeros(2, np.uint8)
        return len(find_matches(products, *arrays, states, 0, 0.9, 0.8, 9)[0])

    assert (match(WORD_HASHES // 2), match(3 * WORD_HASHES)) == (0, 1)
