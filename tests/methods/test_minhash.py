from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.keys.rows import sort_rows
from daskdedup.methods.core import documents as slicing
from daskdedup.methods.core.documents import Documents
from daskdedup.methods.minhash import MinHash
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


def configured(**options):
    return MinHash.compatible(**options)


def as_documents(texts):
    return Documents.of(pa.array(texts, pa.large_string()))


def signatures(documents, threads=1, **options):
    values, signed = configured(**options).signatures(documents, threads)
    return [row if ok else None for row, ok in zip(values.tolist(), signed, strict=True)]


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
    outcome = method.apply(documents, cluster(pairs))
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
    method, documents = configured(**options), as_documents(TEXTS)
    pairs = find_pairs(method, documents, index and method.sign(as_documents(index)))
    expected = reference.minhash_stages(TEXTS, tmp_path, index=index, **options)
    assert not all(expected[0])
    assert marks(method, documents, pairs) == expected
    for ours, path in zip(pairs, sorted(tmp_path.glob("pairs/*.dups")), strict=True):
        assert ours.astype(np.uint32).ravel().tolist() == np.fromfile(path, "<u4")[1::2].tolist()


def test_slices_threads_and_mixed_languages_leave_each_signature_in_its_row(monkeypatch):
    documents = as_documents(TEXTS)
    expected = signatures(documents)
    monkeypatch.setattr(slicing, "SLICE_BYTES", 5000)
    labels = pa.array(["eng", "en"] * len(TEXTS), pa.large_string())[: len(TEXTS)]
    assert signatures(replace(documents, languages=labels), threads=3) == expected


def test_documents_match_only_within_their_group():
    documents = as_documents(["one two three four five six"] * 4)
    documents = replace(documents, groups=np.array([8, 3, 3, 8], np.uint64))
    method = MinHash.compatible(group_by="group")
    keep, ids, _ = marks(method, documents, find_pairs(method, documents))
    assert (keep, ids) == ([True, True, False, False], [0, 1, 1, 0])


def test_short_documents_are_counted_and_nulls_are_not():
    documents = as_documents([None, "", "one two", "one two three four five"])
    keys = MinHash.compatible().sign(documents)
    assert keys.shape == (14, 1, 9) and keys.nbytes <= MinHash.compatible().key_bytes(1, 0)
    assert MinHash.compatible().count_keys(documents, keys) == {"too_short": 2}
    assert MinHash.compatible().sign(documents[:0]).shape == (14, 0, 9)
