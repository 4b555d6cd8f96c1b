"""Damaged, disguised and swollen files give an error with the true cause, in bounded memory."""

import gzip
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from daskdedup.errors import DataError
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.sizes import FileSizes
from support.files import copy, put, table_of

LINE = b'{"text": "a"}\n'
NOT_UTF8 = pa.array([b"ok", b"no\xff"]).view(pa.string())


def test_a_damaged_footer_is_an_error_and_no_abort(tmp_path):
    path = put(tmp_path / "a.parquet", {"text": ["a"], "blob": [b"x"]}, store_schema=False)
    field = b"\x15\x0c\x25\x02\x18\x04blob"
    put(path, path.read_bytes().replace(field, b"\x15\x00" + field[2:]))  # now a boolean
    with pytest.raises(DataError, match=r"a\.parquet: .*BOOLEAN. Repair"):
        table_of(open_corpus(path))


def test_every_damaged_byte_of_a_categorical_column_gives_an_error_or_valid_rows(tmp_path):
    column = pa.array(["en", "de", "fr"] * 8).dictionary_encode()
    path = put(tmp_path / "a.parquet", {"language": column}, compression="none")
    data, errors = path.read_bytes(), []
    for at in range(4, 4 + pq.read_metadata(path).row_group(0).column(0).total_compressed_size):
        put(path, data[:at] + b"\xff" + data[at + 1 :])
        try:
            table_of(open_corpus(path)).validate(full=True)
        except DataError as error:
            errors.append(str(error))
    assert all("a.parquet" in error for error in errors)
    assert any("a damaged value in column 'language'" in error for error in errors)


@pytest.mark.parametrize(
    "column",
    [
        NOT_UTF8,
        pa.StructArray.from_arrays([NOT_UTF8], ["inner"]),
        pa.ListArray.from_arrays([0, 1, 2], NOT_UTF8),
    ],
)
def test_invalid_utf8_in_any_column_is_an_error(tmp_path, column):
    corpus = open_corpus(put(tmp_path / "a.parquet", {"text": ["a", "b"], "title": column}))
    with pytest.raises(DataError, match=r"a\.parquet, row 2: invalid UTF-8.* in column 'title'"):
        copy(corpus, tmp_path / "out", format="jsonl")


@pytest.mark.parametrize("wrap", [lambda a: a, lambda a: pa.StructArray.from_arrays([a], ["in"])])
@pytest.mark.parametrize("as_dictionary", [False, True])
def test_copies_of_a_long_value_after_short_rows_stream(tmp_path, wrap, as_dictionary):
    sizes = FileSizes(most_piece_bytes=2**22)
    values = [*map(str, range(300)), "word " * 20_000]
    column = pa.DictionaryArray.from_arrays(np.minimum(np.arange(3300, dtype="i4"), 300), values)
    path = put(tmp_path / "a.parquet", {"text": wrap(column)}, store_schema=as_dictionary)
    before, rows = pa.total_allocated_bytes(), 0
    for partition in open_corpus(path, sizes=sizes).partitions:
        for batch in partition.read():
            rows += len(batch.table)
            assert pa.total_allocated_bytes() - before < 40 * 2**20
            assert len(batch.table) < 500
    assert rows == 3300


def test_one_thread_at_a_time_holds_a_huge_page(tmp_path):
    sizes = FileSizes(most_piece_bytes=10_000, batch_bytes=1000)
    path = put(tmp_path / "a.parquet", {"text": [f"{number:1000}" for number in range(100)]})
    [partition], done = open_corpus(path, sizes=sizes).partitions, threading.Event()
    next(first := partition.read())
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(lambda: (list(partition.read()), done.set()))
        assert not done.wait(0.3)
        first.close()
        assert len(second.result(30)[0]) == 100


@pytest.mark.parametrize("compress", [bytes, zstandard.compress])
def test_a_line_past_the_limit_is_refused_before_it_is_read(tmp_path, compress):
    sizes = FileSizes(batch_bytes=100, most_record_bytes=2**20)
    path = tmp_path / ("a.jsonl" if compress is bytes else "a.jsonl.zst")
    line = b'{"text":"%s"}' % (b"a" * (2**20 - 11))
    assert (
        len(table_of(open_corpus(put(path, compress(LINE + line + b"\n" + line)), sizes=sizes)))
        == 3
    )
    with pytest.raises(DataError, match="line 2 is longer than the limit of 1 MB") as error:
        open_corpus(put(path, compress(LINE + line + b" \n")), sizes=sizes)
    assert "Repair" not in str(error.value)


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.jsonl.zst", "a"])
def test_a_git_lfs_pointer_is_named_as_such(tmp_path, name):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 99\n"
    with pytest.raises(DataError, match=r"is a Git LFS pointer.*git lfs pull"):
        open_corpus(put(tmp_path / name, pointer))


def test_a_pipe_from_the_shell_is_named_as_such():
    reading, writing = os.pipe()
    with open(reading), open(writing, "w"), pytest.raises(DataError, match="is a pipe"):
        open_corpus(f"/dev/fd/{reading}")


def long_window(data):
    options = zstandard.ZstdCompressionParameters(window_log=31, hash_log=6, chain_log=6)
    stream = zstandard.ZstdCompressor(compression_params=options).compressobj()
    return stream.compress(data) + stream.flush()


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jsonl.gz", gzip.compress(LINE, mtime=0) + bytes(512)), ("a.jsonl.zst", long_window(LINE))],
)
def test_files_that_their_own_tools_read_are_read(tmp_path, name, content):
    assert table_of(open_corpus(put(tmp_path / name, content))).to_pylist() == [{"text": "a"}]
