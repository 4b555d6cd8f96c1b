from itertools import accumulate

import numpy as np
import pyarrow as pa
import pytest
from datatrove.utils import hashing
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.hashing import windows
from _daskdedup.hashing.minima import minima
from daskdedup.cpu import available_paths, chosen_path
from daskdedup.errors import OptionError
from daskdedup.methods.minhash.signing import PRIME, permutations

every_path = pytest.mark.parametrize("path", available_paths())
every_width = pytest.mark.parametrize("bits", [32, 64])
every_function = pytest.mark.parametrize("function", ["xxhash", "sha1"])


def check_windows(documents, n, function, bits, path):
    pieces = ["skipped"] + [f"{word} " for words in documents for word in words]
    starts = np.array([0, *accumulate(map(len, documents))])
    # Unlike Arrow's own, these buffers have no padding that could hide a stray read.
    data = np.frombuffer("".join(pieces).encode(), np.uint8).copy()
    offsets = np.cumsum([0, *(len(piece.encode()) for piece in pieces)])
    strings = pa.LargeStringArray.from_buffers(len(pieces), *map(pa.py_buffer, (offsets, data)))
    hashes, starts = windows.hash_windows(strings[1:], starts, n, function, bits, path)
    digest = hashing.create_hash_func(hashing.HashConfig(bits, function), bytes)
    assert [part.tolist() for part in np.split(hashes, starts)[1:-1]] == [
        [digest(" ".join(words[i : i + n]).encode()) for i in range(len(words) - n + 1)]
        for words in documents
    ]


@every_path
@every_width
@every_function
@given(documents=st.lists(st.lists(st.text(max_size=30)), max_size=4), n=st.integers(1, 6))
def test_windows_hash_as_in_datatrove(documents, n, function, bits, path):
    check_windows(documents, n, function, bits, path)


@every_path
@every_width
@every_function
def test_messages_of_every_length_hash_as_in_datatrove(function, bits, path):
    sizes = np.random.default_rng(0).permutation([*range(300)] * 10 + [70_000])
    check_windows([[("abcdefg" * 10_000)[:size] for size in sizes]], 1, function, bits, path)


@pytest.mark.parametrize("starts", [[0, 3], [-1, 1], [0, 2, 1]])
def test_windows_outside_the_strings_are_refused(starts):
    strings = pa.array(["a ", "b "], pa.large_string())
    with pytest.raises(ValueError, match="within the strings"):
        windows.hash_windows(strings, np.array(starts, np.int64), 1, "xxhash", 64, "portable")


def check_minima(documents, a, b, bits, path):
    starts = np.array([0, *accumulate(map(len, documents))])
    result = minima(np.concatenate(documents), starts, a, b, bits, path)
    top = np.uint64(2**bits - 1)
    values = [(x[:, None] * a + b) % np.uint64(PRIME) & top for x in documents]
    assert result.tolist() == [part.min(axis=0, initial=top).tolist() for part in values]


@every_path
@every_width
@given(
    sizes=st.lists(
        st.sampled_from([0, 1, 15, 16, 17, 600, 1024, 1025, 3000]), min_size=1, max_size=3
    ),
    count=st.sampled_from([1, 7, 8, 9, 112]),
    seed=st.integers(0, 2**32 - 1),
)
def test_minima_equal_the_plain_formula(sizes, count, seed, bits, path):
    random = np.random.default_rng(seed)
    documents = [random.integers(0, 2**bits, size, np.uint64) for size in sizes]
    check_minima(documents, *permutations(seed, count), bits, path)


@every_path
@every_width
@given(seed=st.integers(0, 2**32 - 1), centre=st.integers(-3, 3), spread=st.integers(0, 51))
def test_minima_are_exact_where_estimates_tie_or_wrap(seed, centre, spread, bits, path):
    """The hashes are solved for, so that their values crowd within the screen's error of zero."""
    random = np.random.default_rng(seed)
    a, b = permutations(seed, 1)
    a = a | np.uint64(1)
    width = min(bits, 61)
    slack, reach = 2 ** (width - 12), 2 ** max(spread + width - 61, 3)
    values = (centre * slack // 2 + random.integers(-reach, reach, (20, 40))).astype(np.uint64)
    values += random.integers(0, 2 ** (64 - width), values.shape, np.uint64) << np.uint64(width)
    hashes = (values - b) * np.uint64(pow(int(a[0]), -1, 2**64))
    # Repeated, a value fills a block and has to pass the screen by itself, in one chunk or two.
    alone = [*hashes[:, :3].repeat(8, axis=1), *hashes.repeat(32, axis=1)]
    check_minima([*hashes, *alone], a, b, bits, path)


def test_the_environment_chooses_a_path(monkeypatch):
    monkeypatch.delenv("DASKDEDUP_CPU", raising=False)
    assert chosen_path() == available_paths()[0]
    monkeypatch.setenv("DASKDEDUP_CPU", "portable")
    assert chosen_path() == "portable"
    monkeypatch.setenv("DASKDEDUP_CPU", "mmx")
    with pytest.raises(OptionError, match=r"'mmx'.*portable"):
        chosen_path()
