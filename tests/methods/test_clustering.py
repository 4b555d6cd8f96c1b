from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pytest
from datatrove.pipeline.dedup.minhash import MinhashDedupCluster
from hypothesis import given
from hypothesis import strategies as st

from daskdedup.methods.core.documents import Documents
from daskdedup.methods.core.references import UNNAMED, unnamed
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.minhash import MinHash
from daskdedup.methods.minhash.chained import Chained, cluster, without_cycles
from support import reference

numbers = st.builds(
    lambda partition, row: partition << 40 | row,
    st.sampled_from([0, 1, 2**23]),
    st.sampled_from([0, 1, 2, 63, 64, 65, 1000, 2**31]),
)
pairs = st.tuples(numbers | st.just(UNNAMED), numbers).filter(lambda pair: pair[0] != pair[1])
parts = st.lists(st.lists(pairs, max_size=12), max_size=5).map(
    lambda lists: [np.array(part, np.uint64).reshape(-1, 2) for part in lists]
)


def datatrove_clusters(parts):
    """`[document, kept, cluster_id, cluster_size]`, with our numbers as a file and a row."""
    with TemporaryDirectory() as folder:
        halves = np.concatenate([np.zeros((0, 2), np.uint64), *parts]).astype("<u8").view("<u4")
        halves[:, [1, 0, 3, 2]].tofile(f"{folder}/0.dups")
        config = reference.minhash_config(num_buckets=1)
        MinhashDedupCluster(folder, folder, config, True, True).run()
        rows = []
        for path in Path(folder).glob("*.clusters"):
            ids = np.fromfile(path, "<u4").reshape(-1, 2).tolist()
            sizes = np.fromfile(path.with_suffix(".sizes"), "<u4")[1::2].tolist()
            remove = path.with_suffix(".remove")
            removed = set(np.fromfile(remove, "<u4").tolist() if remove.exists() else [])
            for (row, cluster_id), size in zip(ids, sizes, strict=True):
                rows.append([int(path.stem) << 32 | row, row not in removed, cluster_id, size])
    return sorted(row for row in rows if row[0] != UNNAMED)


def check_clusters(parts):
    verdicts = cluster(parts).tolist()
    assert [[doc, doc == top, *rest] for doc, top, *rest in verdicts] == datatrove_clusters(parts)
    kept = {cluster_id: doc for doc, top, cluster_id, _ in verdicts if doc == top}
    assert all(top == kept.get(cluster_id, UNNAMED) for _, top, cluster_id, _ in verdicts)


@given(parts)
def test_clusters_equal_datatroves(parts):
    check_clusters(parts)


def test_a_large_sparse_graph_clusters_as_in_datatrove():
    random = np.random.default_rng(0)
    documents = random.permutation(np.arange(10**6, dtype=np.uint64))[:6000]
    documents |= documents % np.uint64(5) << np.uint64(40)
    edges = random.choice(documents, (3500, 2))
    check_clusters(np.array_split(edges[edges[:, 0] != edges[:, 1]], 3))


@given(parts, st.lists(st.integers(0, 5), max_size=3))
def test_thinning_any_neighbours_changes_no_verdict(parts, cuts):
    thinned = [without_cycles(parts[start:stop]) for start, stop in pairwise([0, *sorted(cuts), 5])]
    verdicts = cluster(parts)
    assert cluster(thinned).tolist() == verdicts.tolist()
    assert len(without_cycles(thinned)) == np.count_nonzero(verdicts[:, 0] != verdicts[:, 1])


@pytest.mark.parametrize(
    ("indexed", "index_only", "expected"),
    [
        (False, False, [[5, 6], [8, 9]]),
        (True, False, [[UNNAMED, 5], [5, 6], [UNNAMED, 7], [8, 9]]),
        (True, True, [[UNNAMED, 5], [5, 6], [UNNAMED, 7]]),
    ],
)
def test_an_index_pairs_with_the_first_document_of_a_key(indexed, index_only, expected):
    keys = np.array([[1, 5], [1, 6], [2, 7], [3, 8], [3, 9], [4, 3]], np.uint64)
    method = Chained(
        MinHash.compatible(hashes_per_bucket=1).signer, Usage(references_only=index_only)
    )
    mask = unnamed(keys[:, 0] < 3) if indexed else None
    assert method.find(keys, mask).tolist() == expected
    assert method.find(keys[:0]).shape == (0, 2)


def test_apply_takes_only_the_verdicts_of_its_documents():
    verdicts = cluster([np.array([[0, 2], [3, 4], [4, 9], [UNNAMED, 6]], np.uint64)])
    documents = Documents.of(pa.array([""] * 10, pa.large_string()))
    method = MinHash.of(None, Usage(has_index=True), preset="datatrove")
    outcome = method.apply(documents[np.array([1, 2, 3, 5, 6])], verdicts)
    assert outcome.keep.tolist() == [True, False, True, True, False]
    assert {name: marks.tolist() for name, marks in outcome.marks.items()} == {
        "cluster_id": [-1, 0, 1, -1, 2],
        "cluster_size": [1, 2, 3, 1, 2],
    }
    assert outcome.tally.counts == {"clusters": 1, "index_matches": 1}
    assert not len(MinHash.compatible().apply(documents[:0], verdicts).keep)
