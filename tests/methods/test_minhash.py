from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.keys.rows import sort_rows
from daskdedup.methods.core.documents import SLICE_BYTES, Documents
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.minhash import MinHash, as_datatrove
from daskdedup.methods.minhash.chained import cluster
from support import reference
from support.texts import docstrings

CONFIGS = [
    {},
    {"hash_fc": "sha1"},
    {"precision": 32, "n_grams": 2, "num_buckets": 9, "hashes_per_bucket": 3, "seed": 7},
    {"hash_fc": "sha1", "precision": 32, "lowercase": False, "remove_punctuation": False},
]
TEXTS = (*docstrings(200), None, "", "too short", "too short", *docstrings(200)[::7])


def as_documents(texts):
    return Documents.of(pa.array(texts, pa.large_string()))


def signatures(documents, threads=1, **options):
    """Each document's bands, end to end, or None if it got no keys."""
    keys = as_datatrove(**options).sign(documents, threads)
    found = {int(rows[0, -1]): rows[:, :-1].ravel().tolist() for rows in keys.swapaxes(0, 1)}
    return [found.get(number) for number in documents.numbers.tolist()]


def find_pairs(method, documents, earlier=None):
    pairs = []
    for bucket, keys in enumerate(map(sort_rows, method.sign(documents))):
        indexed = None
        if earlier is not None:
            known = set(map(tuple, earlier[bucket, :, :-1].tolist()))
            indexed = np.array([tuple(key) in known for key in keys[:, :-1].tolist()])
        pairs.append(method.find(keys, indexed))
    return pairs


def marks(method, documents, pairs):
    outcome = method.clusters.apply(documents, cluster(pairs))
    return tuple(mark.tolist() for mark in (outcome.keep, *outcome.marks.values()))


@pytest.mark.parametrize("options", CONFIGS)
def test_signatures_of_real_text_equal_datatroves(options):
    assert signatures(as_documents(TEXTS), **options) == reference.signatures(TEXTS, **options)


@given(
    st.lists(st.none() | st.lists(st.text(max_size=8)).map(" ".join), max_size=4),
    st.sampled_from(CONFIGS),
)
def test_signatures_of_any_text_equal_datatroves(texts, options):
    assert signatures(as_documents(texts), **options) == reference.signatures(texts, **options)


@pytest.mark.parametrize("index", [None, TEXTS[::5]], ids=["alone", "with an index"])
@pytest.mark.parametrize("options", CONFIGS[::2])
def test_pairs_and_clusters_equal_datatroves(options, index, tmp_path):
    method, documents = as_datatrove(**options), as_documents(TEXTS)
    pairs = find_pairs(method, documents, index and method.sign(as_documents(index)))
    expected = reference.minhash_stages(TEXTS, tmp_path, index=index, **options)
    assert not all(expected[0])
    assert marks(method, documents, pairs) == expected
    for ours, path in zip(pairs, sorted(tmp_path.glob("pairs/*.dups")), strict=True):
        assert ours.astype(np.uint32).ravel().tolist() == np.fromfile(path, "<u4")[1::2].tolist()


def test_slices_threads_and_mixed_languages_leave_each_signature_in_its_row():
    copies = 6 * SLICE_BYTES // as_documents(TEXTS).sizes.sum()  # three slices of each language
    documents = as_documents(TEXTS * copies)
    labels = pa.array(["eng", "en"] * len(documents), pa.large_string())[: len(documents)]
    documents = replace(documents, languages=labels)
    assert len(documents.map(len, threads=3)) > 4
    assert signatures(documents, threads=3) == signatures(as_documents(TEXTS)) * copies


def test_documents_match_only_within_their_group():
    documents = as_documents(["one two three four five six"] * 4)
    documents = replace(documents, groups=np.array([8, 3, 3, 8], np.uint64))
    method = MinHash.of(None, Usage(grouped=True), preset="datatrove").algorithm
    keep, ids, _ = marks(method, documents, find_pairs(method, documents))
    assert (keep, ids) == ([True, True, False, False], [0, 1, 1, 0])


def test_short_documents_are_counted_and_nulls_are_not():
    documents = as_documents([None, "", "one two", "one two three four five"])
    method = as_datatrove()
    keys = method.sign(documents)
    assert keys.shape == (14, 1, 9) and keys.nbytes <= method.layout.estimate_bytes(1, 0)
    assert method.count_keys(documents, keys) == {"too_short": 2}
    assert method.sign(documents[:0]).shape == (14, 0, 9)
