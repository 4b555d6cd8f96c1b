"""A key whose rows come in blocks is judged as if they came at once."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskdedup.dataframe as dedup
from daskdedup.dataframe.specs import StepSpec
from daskdedup.methods import METHODS, Verification
from daskdedup.methods.core.references import UNNAMED
from daskdedup.methods.minhash.verified import Verified
from support.jobs import load, save, table_of
from support.sizes import shuffle_sizes

INDEXES = [{}, {"index": "old"}, {"index": "old", "index_only": True}]
CASES = [
    *(("exact", each | keep) for each in INDEXES for keep in ({}, {"keep": "longest"})),
    *(("minhash", each | keep) for each in INDEXES for keep in ({}, {"keep": "longest"})),
    *(("minhash", each | {"preset": "datatrove"}) for each in [*INDEXES, {"keep": "longest"}]),
    *(("sentences", each) for each in INDEXES),
    ("lines", {"frequency_threshold": 9}),
]


def finder_of(name, options):
    """The object that judges the method's keys, which has `layout`, `find` and `find_frequent`."""
    method = StepSpec.of(METHODS[name], **options).method
    algorithm = getattr(method, "algorithm", method)
    return algorithm.verification if isinstance(algorithm, Verified) else algorithm


@given(st.sampled_from(CASES), st.lists(st.integers(1, 4), min_size=2, max_size=4), st.booleans())
def test_blocks_give_the_verdicts_of_the_whole(case, sizes, found):
    name, options = case
    finder, count = finder_of(name, options), sum(sizes)
    columns = [np.full((count, finder.layout.key_columns), 7), 3 * np.arange(count) + 1]
    if "keep" in options or name in ("sentences", "lines"):  # a rank, a window or a count
        columns.append(np.random.default_rng(count).permutation(count) + 1)
    keys = np.column_stack(columns).astype(np.uint64)
    indexed = np.full(count, UNNAMED * found, np.uint64) if "index" in options else None
    blocks = np.split(keys, np.cumsum(sizes[:-1]))
    verdicts = finder.find_frequent(blocks, None if indexed is None else indexed[:1])
    order = sorted if isinstance(finder, Verification) else list  # as it matters or not
    whole = finder.find(keys, indexed).tolist()
    assert order(row for v in verdicts for row in v.tolist()) == order(whole)


@pytest.mark.parametrize("method", [dedup.exact, dedup.minhash])
def test_a_job_with_more_copies_than_a_block_holds(tmp_path, method):
    texts = ["one text that has many copies", "and another one of them"] * 300 + ["no copy"]
    docs = dedup.read_parquet(save(table_of(texts), tmp_path / "in", 3))
    again = dedup.read_parquet(save(table_of([*texts[:-1], "a new one"]), tmp_path / "again"))
    with shuffle_sizes(block_bytes=2**11, page_bytes=2**8):
        dedup.write(method(docs, keep="max:id"), tmp_path / "out", save_index=tmp_path / "index")
        new = method(again, index=tmp_path / "index", expect_overlap=True).compute()
    assert load(tmp_path / "out")["id"].to_pylist() == [598, 599, 600]
    assert new["id"].tolist() == [600]
