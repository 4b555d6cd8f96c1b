import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.keys.bit_packing import DROPPED_BITS, pack_pages, unpack_pages
from daskdedup.engine.shuffle import blocks

WORDS = st.sampled_from([3, 2**20, 2**41, 2**64]).flatmap(
    lambda end: st.lists(st.integers(0, end - 1) | st.just(end - 1), max_size=60)
)


def pages_of(parts, columns):
    parts = [part[: len(part) - len(part) % max(columns, 1)] for part in parts]
    words = np.array([word for part in parts for word in part], np.uint64)
    return words, np.cumsum([0, *(8 * len(part) for part in parts)])


@given(st.lists(WORDS, max_size=4), st.integers(0, 3), st.booleans(), st.booleans())
def test_pages_come_back_and_never_grow(parts, columns, ascending, shortened):
    parts = [[w << DROPPED_BITS & 2**64 - 1 if shortened else w for w in part] for part in parts]
    words, offsets = pages_of(map(sorted, parts) if ascending else parts, columns)
    data, ends = pack_pages(words, offsets, columns)
    assert (np.diff(ends) <= np.diff(offsets)).all()
    assert unpack_pages(data, ends, offsets, columns).tolist() == words.tolist()


def test_a_key_row_takes_under_ten_bytes_and_a_shingle_under_four():
    random = np.random.default_rng(0)
    hashes = np.sort(random.integers(0, 2**64, 100_000, np.uint64))
    keys = np.column_stack([hashes[:4000], (7 << 40) + random.permutation(4000).astype(np.uint64)])
    assert len(pack_pages(keys.ravel(), np.array([0, keys.nbytes]), 2)[0]) < 10 * len(keys)
    shingles = hashes >> DROPPED_BITS << DROPPED_BITS
    data, ends = pack_pages(shingles, offsets := np.array([0, shingles.nbytes]), 0)
    assert len(data) < 4 * len(shingles)
    assert (unpack_pages(data, ends, offsets, 0) == shingles).all()


@given(st.binary(min_size=1, max_size=80), st.integers(0, 2))
def test_any_bytes_give_rows_or_an_error(data, columns):
    arguments = np.frombuffer(data, np.uint8), np.array([0, len(data)]), np.array([0, 160])
    try:
        assert len(unpack_pages(*arguments, columns)) == 20
    except ValueError as error:
        assert "packed page" in str(error)


@pytest.mark.parametrize("offsets", [[0, 8], [8, 16], [0, 12, 16], [0, 24, 16], []])
def test_pages_must_cover_whole_rows(offsets):
    with pytest.raises(ValueError, match="the pages must"):
        pack_pages(np.zeros(2, np.uint64), np.array(offsets, np.int64), 1)


def test_packed_pages_and_those_of_zstd_can_be_read_together():
    page, offsets = np.arange(500, dtype=np.uint64).view(np.uint8), np.array([0, 4000])
    parts = [blocks.compress(page, offsets, 2, zstd)[0] for zstd in (True, False)]
    ends = np.cumsum([0, *map(len, parts)])
    data, _ = blocks.decompress(np.concatenate(parts), ends, np.array([4000, 4000]), 2)
    assert data.tolist() == 2 * page.tolist()
