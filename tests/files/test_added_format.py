"""A format from outside the package, as docs/architecture.md describes."""

import gzip
import io
import subprocess
import sys

import cloudpickle
import pyarrow as pa
import pytest

import daskdedup.dataframe as dedup
from daskdedup.cli import daskdedup
from daskdedup.files import formats
from daskdedup.files.formats import Batch, Format, Layout, Span
from daskdedup.files.read.reading import open_corpus
from support.files import put


class TextLines(Format):
    name, title, suffixes = "lines", "text lines", (".lines",)
    compressible = True

    def inspect(self, file):
        whole = Span(0, file.size, rows=file.size // 100, bytes=file.size)
        return Layout([whole], pa.schema({"text": pa.string()}))

    def read(self, file, span, schema, origin):
        with file.decompressed() as stream:
            lines = io.BufferedReader(stream)
            while block := lines.readlines(2**24):
                yield Batch(
                    pa.table({"text": [line.decode().rstrip("\n") for line in block]}), origin
                )

    def sink(self, stream, origin):
        return TextLinesSink(stream)


class TextLinesSink:
    def __init__(self, stream):
        self.stream = stream

    def write(self, table):
        self.stream.write("".join(f"{text}\n" for text in table["text"].to_pylist()).encode())

    def close(self):
        pass


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(formats.FORMATS, "lines", formats.FORMATS["lines"])  # to restore it
    formats.register(TextLines())
    # As for a class in a script or a notebook, which no worker can import.
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    put(tmp_path / "in/a.lines", "red\nblue\n")
    put(tmp_path / "in/b.lines.gz", gzip.compress(b"blue\ngreen\n"))


def test_a_job_reads_and_writes_it_although_only_the_client_knows_it(tmp_path, scheduler):
    dedup.write(dedup.exact(dedup.read("in"), keep="first"), "out")
    assert (tmp_path / "out/a.lines").read_text() == "red\nblue\n"
    assert gzip.decompress((tmp_path / "out/b.lines.gz").read_bytes()) == b"green\n"


def test_the_command_converts_from_it_and_to_it(tmp_path):
    daskdedup(["exact", "in", "-o", "table", "--format", "parquet"], standalone_mode=False)
    daskdedup(["exact", "table", "-o", "back", "--format", "lines"], standalone_mode=False)
    assert [path.read_text() for path in sorted(tmp_path.glob("back/*"))] == [
        "red\nblue\n",
        "green\n",
    ]


def test_errors_know_it_and_name_its_files(tmp_path):
    with pytest.raises(ValueError, match=r"Parquet, JSON Lines, .* and text lines"):
        open_corpus(put(tmp_path / "a.xlsx", "a,b"))
    with pytest.raises(ValueError, match=r"Cannot read .*bad\.lines: 'utf-8' codec"):
        next(open_corpus(put(tmp_path / "bad.lines", b"\xff")).partitions[0].read())


def test_the_registry_loads_neither_pandas_nor_dask():
    code = "import sys, daskdedup.files.formats; assert not {'pandas', 'dask'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
