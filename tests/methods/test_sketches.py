import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.sketches.bands import band_keys
from _daskdedup.sketches.sets import distinct, jaccard
from _daskdedup.sketches.shingles import shingle
from _daskdedup.sketches.summaries import estimate, summarize
from daskdedup.methods.core.components import members, rule
from daskdedup.methods.core.lists import Lists, Ragged
from daskdedup.methods.core.verification import match_rows
from support import sketches_twin as twin
from support.sketches_twin import ragged, runs

values = st.integers(0, 2**64 - 1) | st.integers(0, 30) | st.integers(0, 30).map(twin.scramble)
documents = st.lists(st.lists(values, max_size=40), max_size=5)


def lists(values_and_starts):
    return Lists.of(Ragged(*values_and_starts).to_arrow())


def random_hashes(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 2**64, shape, np.uint64)


def similar_sets(pairs, size, similarity):
    """Two sides of that many pairs, and the similarity that the pairs really have."""
    left, right = random_hashes(2, pairs, size)
    shared = round(2 * size * similarity / (1 + similarity))
    right[:, :shared] = left[:, :shared]
    starts = np.arange(pairs + 1) * size
    sides = distinct(left.ravel(), starts), distinct(right.ravel(), starts)
    return *sides, shared / (2 * size - shared)


@given(documents, st.integers(1, 7))
def test_shingles_are_the_twins(words, n):
    assert runs(*shingle(*ragged(words), n)) == [twin.shingle(each, n) for each in words]


def test_the_order_of_words_counts():
    words = random_hashes(3)[np.indices([3] * 5).reshape(5, -1).T]
    assert len(set(shingle(*ragged(words), 5)[0])) == 3**5


@given(documents, st.integers(1, 6), st.integers(1, 4), values, st.sampled_from([1, 50]))
def test_band_keys_are_the_twins(shingles, buckets, hashes, seed, repeats):
    keys = band_keys(*ragged([each * repeats for each in shingles]), buckets, hashes, seed)
    assert keys.tolist() == [twin.band_keys(each, buckets, hashes, seed) for each in shingles]


@pytest.mark.parametrize("size", [7, 70, 1400])
def test_a_band_agrees_as_often_as_in_minhash(size):
    left, right, similarity = similar_sets(1000, size, 0.75)
    agree = band_keys(*left, 25, 5, 1) == band_keys(*right, 25, 5, 1)
    assert agree.mean() == pytest.approx(similarity**5, abs=0.015)
    assert agree.any(axis=1).mean() > 0.99


@pytest.mark.parametrize("size", [1, 1000])
def test_band_keys_are_spread_evenly(size):
    keys = band_keys(random_hashes(1000 * size), np.arange(1001) * size, 32, 1, 1)
    for sixteenth in keys >> 60, keys & 15:
        assert np.bincount(sixteenth.ravel().astype(int)) == pytest.approx([2000] * 16, rel=0.1)


@given(documents)
def test_a_set_is_sorted_and_has_no_repeats(shingles):
    assert runs(*distinct(*ragged(shingles))) == [sorted(set(each)) for each in shingles]


@pytest.mark.parametrize("bits", [1, 5, 18, 50, 64])
def test_a_large_set_is_sorted_however_its_values_are_spread(bits):
    shingles = random_hashes(300_000) >> (64 - bits)
    assert np.array_equal(distinct(shingles, np.array([0, len(shingles)]))[0], np.unique(shingles))


@given(documents, st.sampled_from([0, 0.1, 0.25, 1 / 3, 0.5, 0.7, 1]))
def test_similarity_is_exact_from_the_threshold_up(shingles, threshold):
    shingles += [each[1:] for each in shingles]
    sets = distinct(*ragged(shingles))
    left, right = np.indices([len(shingles)] * 2).reshape(2, -1)
    similarities = jaccard(lists(sets)[left], lists(sets)[right], threshold)
    for i, j, found in zip(left, right, similarities, strict=True):
        exact = twin.jaccard(shingles[i], shingles[j])
        assert found == exact or max(found, exact) < threshold


def test_long_sets_exactly_at_the_threshold_pass():
    left, right, similarity = similar_sets(50, 1700, 0.7)
    assert jaccard(lists(left), lists(right), 0.7).tolist() == [similarity] * 50 == [0.7] * 50


def test_a_huge_set_is_not_read_for_each_small_one():
    sets = distinct(random_hashes(10**6 + 9), np.array([0, 10**6, 10**6 + 9]))
    huge = np.zeros(10**6, np.int64)
    assert jaccard(lists(sets)[huge], lists(sets)[huge + 1], 0.5).max() < 0.5
    assert estimate(lists(sets)[huge], lists(summarize(*sets))[huge + 1], 0.5).max() < 0.5


@given(
    st.lists(st.sampled_from([0, 1, 168, 169, 224, 225, 336, 337, 4096, 4097, 9000]), max_size=3)
)
def test_summaries_are_the_twins_and_equal_sets_are_fully_alike(sizes):
    sets = distinct(random_hashes(sum(sizes)), np.cumsum([0, *sizes]))
    summaries = summarize(*sets)
    assert runs(*summaries) == list(map(twin.summary, runs(*sets)))
    assert estimate(lists(sets), lists(summaries)).tolist() == [size > 0 for size in sizes]


@pytest.mark.parametrize("similarity", [0.5, 0.7, 0.9])
@pytest.mark.parametrize(
    ("size", "error"), [(20, 0), (200, 5e-4), (300, 0.004), (900, 0.009), (9000, 0.016)]
)
def test_estimates_are_close(size, error, similarity):
    left, right, exact = similar_sets(100, size, similarity)
    errors = estimate(lists(left), lists(summarize(*right))) - exact
    assert np.sqrt(np.mean(errors**2)) <= error


@pytest.mark.parametrize("size", [20, 300, 900, 9000])
def test_unrelated_sets_are_not_estimated_to_be_alike(size):
    left, right, _ = similar_sets(100, size, 0)
    assert estimate(lists(left), lists(summarize(*right))).max() < 0.2


@pytest.mark.parametrize("summary", [[], [3], [2**63], [400, 0]])
def test_a_damaged_summary_is_refused(summary):
    with pytest.raises(ValueError, match="summary"):
        estimate(lists(ragged([[1]])), lists(ragged([summary])))


def test_starts_outside_the_arrays_are_refused():
    shingles, starts = ragged([[1, 2]])
    with pytest.raises(ValueError, match="starts"):
        distinct(shingles, starts + 1)
    with pytest.raises(TypeError, match="contiguous"):
        distinct(shingles[::-1], starts)


positions = st.integers(-3, 9)  # a negative one is a reference, and those are judged first
pairs = st.tuples(positions, positions).filter(lambda pair: pair[0] > max(pair[1], -1))


def decided(matches, blocks=1):
    """`{(removed, survivor): similarity}`, and each document's verdict."""
    rows = np.array([*matches], np.int64).reshape(-1, 2).view(np.uint64)
    rows[rows > 2**63] -= np.uint64(1)  # 2**64 - 1 is no document's number
    ordered = match_rows(
        rows, np.array([*matches.values()], np.float64), np.zeros(len(rows), np.uint64)
    )
    rulings = list(rule(np.array_split(ordered, blocks), np.empty, reopen=False))
    verdicts = np.concatenate(list(members(rulings, np.empty, marked=False)))
    numbers, similarities = verdicts[:, :4].view(np.int64), verdicts[:, 4:6].view(np.float64)
    numbers[numbers < 0] += 1
    found = [(*a, *b) for a, b in zip(numbers.tolist(), similarities.tolist(), strict=True)]
    return {(row[0], row[1]): row[4] for row in found if row[0] != row[1]}, sorted(found)


@given(st.dictionaries(pairs, st.sampled_from([0.5, 0.7, 1.0])), st.integers(1, 4))
def test_the_decision_is_the_twins(matches, blocks):
    removals, verdicts = decided(matches, blocks)
    assert removals == twin.keep_in_order(matches)
    survivors = list(dict.fromkeys(row[1] for row in verdicts))
    assert {row[0] for row in verdicts} == {each for pair in removals for each in pair if each >= 0}
    for _, survivor, cluster, size, _, least in verdicts:
        theirs = [value for pair, value in removals.items() if pair[1] == survivor]
        assert (cluster, size, least) == (survivors.index(survivor), len(theirs) + 1, min(theirs))


def test_a_chain_loses_only_every_other_document():
    removals, _ = decided({(i + 1, i): 0.8 for i in range(1000)})
    assert removals == {(i + 1, i): 0.8 for i in range(0, 1000, 2)}
