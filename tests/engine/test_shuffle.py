"""The shuffle alone, against sorting in memory."""

import pickle
from dataclasses import replace
from itertools import pairwise
from operator import methodcaller

import dask
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daskdedup.engine.graph.builder import Builder, call
from daskdedup.engine.graph.routing import Shuffle
from daskdedup.engine.run import runtime
from daskdedup.engine.shuffle import blocks
from daskdedup.engine.shuffle.folder import FolderStore
from daskdedup.engine.shuffle.groups import whole_keys
from daskdedup.engine.shuffle.pages import DamagedError, Pages
from daskdedup.engine.shuffle.scratch import Scratch
from daskdedup.engine.shuffle.sizes import ShuffleSizes
from daskdedup.files.storage.location import locate
from daskdedup.methods.core.documents import ROW_BITS
from daskdedup.methods.core.joined import Joined
from daskdedup.methods.core.lists import LIST, Lists
from daskdedup.methods.core.verification import _whole_groups

# A few hundred rows take several blocks, pages and levels.
TINY = ShuffleSizes(
    block_bytes=2**10,
    page_bytes=2**6,
    range_bytes=2**9,
    samples=32,
    fan_in=3,
    unshared_fan_in=4,
    bundle=2,
)


@pytest.fixture(params=["one machine", "cluster", "folder"])
def new_store(request, tmp_path_factory):
    if request.param == "folder":
        return lambda sizes=TINY: FolderStore(locate(tmp_path_factory.mktemp("work")), sizes)
    return lambda sizes=TINY: Scratch(request.param == "one machine", sizes)


def sending(blocks, value=None):
    yield from blocks
    return value


def shuffled(store, senders, route, receive, sort=True, compress=False):
    graph = Builder(store)
    tasks = (call(sending, blocks, i) for i, blocks in enumerate(senders))
    receivers = route(Shuffle.of(graph, "send", tasks, sort, compress))
    wanted = graph.add("get", (call(receive, each) for each in receivers))
    with dask.config.set(scheduler="sync"):
        return list(runtime.compute(graph.tasks, wanted))


def with_buckets(received):
    return [[bucket, *row] for bucket, block in received.sorted() for row in block.tolist()]


def random_keys(random, buckets, rows, distinct):
    keys = random.integers(0, distinct, (buckets, rows, 3), np.uint64)
    return keys * np.uint64((2**64 - 1) // max(distinct - 1, 1))


@given(
    st.integers(0, 2**32),
    st.integers(1, 11),
    st.integers(1, 16),
    st.integers(1, 3),
    st.sampled_from([1, 3, 2**32]),
    st.sampled_from([1, 2**20]),
    st.booleans(),
)
def test_ranges_by_key_are_the_sorted_rows(
    new_store, seed, senders, ranges, buckets, distinct, piece_bytes, compress
):
    store = new_store(replace(TINY, piece_bytes=piece_bytes))
    random = np.random.default_rng(seed)
    sent = [
        [random_keys(random, buckets, rows, distinct) for rows in random.integers(0, 25, blocks)]
        for blocks in random.integers(0, 3, senders)
    ]
    route = methodcaller("by_key", ranges * 2**9)
    got = shuffled(store, sent, route, with_buckets, compress=compress)
    blocks = (block.tolist() for each in sent for block in each)
    expected = [[i, *row] for block in blocks for i, rows in enumerate(block) for row in rows]
    assert (len(got), [row for rows in got for row in rows]) == (ranges, sorted(expected))
    assert all(a[-1][:2] != b[0][:2] for a, b in pairwise(filter(None, got)))


@pytest.mark.parametrize(("senders", "partitions"), [(1, 1), (1, 30), (30, 1), (11, 13)])
def test_tables_and_return_values_reach_their_partitions(new_store, senders, partitions):
    random = np.random.default_rng(0)
    documents = random.integers(0, partitions << ROW_BITS, (senders, 40), np.uint64)
    sent = [[pa.table({"document": each, "value": each.astype(str)})] for each in documents]

    def values(received):
        return [value for _, table in received.sorted() for value in table["value"].to_pylist()]

    assert shuffled(new_store(), sent, lambda s: s.by_partition(partitions), values) == [
        [str(each) for each in sorted(documents.ravel().tolist()) if each >> ROW_BITS == i]
        for i in range(partitions)
    ]
    returned = shuffled(
        new_store(), sent, lambda s: [s.return_values(), *s.return_value_of_each()], repr
    )
    assert returned == [repr(list(range(senders))), *map(repr, range(senders))]


def test_unsorted_rows_keep_their_order(new_store):
    rows = random_keys(np.random.default_rng(0), 10, 90, 2**32)
    sent = [np.split(each, 3) for each in rows]
    [got] = shuffled(new_store(), sent, lambda s: [s.whole()], Pages.rows, sort=False)
    assert got.tolist() == rows.reshape(-1, 3).tolist()


def test_every_receiver_learns_the_columns_from_one_empty_block(new_store):
    sent = [[]] * 5 + [[np.empty((0, 5), np.uint64)]] + [[]] * 5
    got = shuffled(new_store(), sent, lambda s: s.by_partition(10), lambda p: p.rows().shape)
    assert got == [(0, 5)] * 10


def test_ranges_follow_the_measured_keys():
    """With the real sizes: keys that crowd near 0, and an estimate that is far too high."""
    random = np.random.default_rng(0)
    sent = [[(random.random((2**15, 2)) ** 8 * 2**63).astype(np.uint64)] for _ in range(80)]
    sizes = shuffled(
        Scratch(shared=True), sent, lambda s: s.by_key(2**40), lambda p: p.rows().nbytes
    )
    used = [size for size in sizes if size]
    assert (len(sizes), sum(sizes)) == (80, 80 * 2**19)
    assert len(used) in (10, 11) and max(used) < 1.2 * ShuffleSizes.range_bytes / 8


@given(st.lists(st.integers(1, 200), min_size=1, max_size=6), st.integers(1, 4))
def test_a_key_is_never_parted_and_never_held_whole(counts, senders):
    keys = np.repeat(np.arange(len(counts), dtype=np.uint64), counts)
    rows = np.column_stack([keys, np.arange(len(keys), dtype=np.uint64)])
    parts = np.array_split(np.random.default_rng(0).permutation(rows), senders)
    received = Pages.unite(*(Pages.write(Scratch(True, TINY), [(0, part)]) for part in parts))
    got = [each for _, each in whole_keys(received, 1)]
    blocks = [each.rows() if isinstance(each, Pages) else each for each in got]
    assert np.concatenate(blocks).tolist() == rows.tolist()
    assert all(a[-1, 0] < b[0, 0] for a, b in pairwise(blocks))
    for each, block in zip(got, blocks, strict=True):
        is_small = block.nbytes < 3 * TINY.block_bytes
        assert is_small if each is block else block[0, 0] == block[-1, 0]


def test_only_its_own_pages_travel_with_a_range():
    rows = np.arange(2**20, dtype=np.uint64).reshape(-1, 2)
    part = Pages.write(Scratch(shared=False), [(0, rows)]).between((0, 2**18), (0, 2**18 + 2**16))
    assert len(data := pickle.dumps(part)) < rows.nbytes / 12
    assert pickle.loads(data).rows().tolist() == rows[2**17 : 2**17 + 2**15].tolist()


@pytest.mark.parametrize("damage", [lambda data: data[:-8], lambda data: b"\1" + data[1:]])
def test_a_damaged_block_is_never_read_as_rows(tmp_path, damage):
    stored = Pages.write(FolderStore(locate(tmp_path)), [(0, np.zeros((10, 2), np.uint64))])
    [file] = tmp_path.glob("blocks/*/*")
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(DamagedError, match=file.name):
        stored.rows()


def listed(lists):
    return [[*keys, lists.arrays[a][i : i + n].tolist()] for *keys, a, i, n in lists.rows.tolist()]


def keyed(sets, addresses, first=0):
    addresses = np.array(addresses, np.uint64)
    return Lists.of(sets).with_keys(addresses, np.arange(len(addresses), dtype=np.uint64) + first)


sets = st.lists(st.lists(st.integers(0, 2**64 - 1), max_size=12), max_size=12)


@given(st.lists(st.lists(sets, max_size=3), min_size=1, max_size=5), st.integers(1, 5))
def test_lists_reach_their_partitions_in_order(new_store, senders, partitions):
    random, sent, expected = np.random.default_rng(0), [], []
    for chunks in senders:
        values = pa.chunked_array([pa.array([[7], *each], LIST)[1:] for each in chunks], LIST)
        addresses = random.integers(0, partitions << ROW_BITS, len(values)).tolist()
        sent.append([keyed(values, addresses, len(expected))])
        pairs = enumerate(zip(addresses, values.to_pylist(), strict=True), len(expected))
        expected += [[address, i, each] for i, (address, each) in pairs]

    def rows(received):
        return [row for _, block in received.sorted() for row in listed(block)]

    assert shuffled(new_store(), sent, lambda s: s.by_partition(partitions), rows) == [
        [row for row in sorted(expected) if row[0] >> ROW_BITS == i] for i in range(partitions)
    ]


@pytest.mark.parametrize("place", [[1, 0, 1], [0, 3, 0], [0, 1, 2], [0, 1, 2**64 - 1]])
def test_a_list_outside_its_arrays_is_refused(place):
    with pytest.raises(IndexError, match="array"):
        blocks.detached(Lists(np.array([[0, 0, *place]], np.uint64), [np.zeros(2, np.uint64)]))


@pytest.mark.parametrize("packed", [[0], [0, 0], [0, 0, 1], [0, 0, 2**64 - 1, 5], [0, 0, 0, 0]])
def test_lists_that_are_cut_short_are_refused(packed):
    with pytest.raises(ValueError, match="within"):
        blocks.decode(np.array(packed, np.uint64).view(np.uint8), blocks.LISTS)


@given(st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=4), max_size=5))
def test_verification_gets_each_address_whole(rises):
    addresses = np.cumsum([rise for block in rises for rise in block], dtype=np.uint64)
    parts = np.split(addresses, np.cumsum([len(block) for block in rises], dtype=int))[:-1]
    sent = (Joined(each, each, keyed(pa.array([[1]] * len(each), LIST), each)) for each in parts)
    got = [each.values.keys[:, 0] for each in _whole_groups(sent)]
    assert [address for each in got for address in each.tolist()] == addresses.tolist()
    assert all(a[-1] < b[0] for a, b in pairwise(got))
