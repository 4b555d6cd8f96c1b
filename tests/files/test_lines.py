"""Files with one document on each line."""

import gzip
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskdedup as dedup
from daskdedup.errors import DataError, OptionError
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.sizes import DEFAULT_SIZES
from support.files import names_in, put, table_of


def job(source, output, steps="exact", **options):
    return dedup.Job(source, steps, output=output, input_format="lines", **options).run()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_lines_keep_their_bytes_and_empty_ones_stay(tmp_path, ending, encoding):
    def content(*lines):
        return ending.join(lines).encode(encoding)

    source = put(tmp_path / "a.txt", content("é", "", '{"b', "é", "", "last"))
    job(source, tmp_path / "out", removed=tmp_path / "gone", encoding=encoding)
    assert (tmp_path / "out/a.txt").read_bytes() == content("é", "", '{"b', "", "last", "")
    assert (tmp_path / "gone/a.txt").read_bytes() == content("é", "")


def test_a_line_keeps_the_codes_that_it_had(tmp_path):
    source = put(tmp_path / "a.txt", b"\xfa\x5c\r\nb\n\xfa\x5c\n")
    job(source, tmp_path / "out", encoding="cp932")
    assert (tmp_path / "out/a.txt").read_bytes() == b"\xfa\x5c\r\nb\n"


def test_files_keep_their_names_and_convert(tmp_path):
    for name in ("a.en", "a.de", "plain"):
        put(tmp_path / "in" / name, f"{name}\nsame\n")
    put(tmp_path / "in/b.txt.gz", gzip.compress(b"b\nsame\n"))
    job(tmp_path / "in", tmp_path / "out")
    assert names_in(tmp_path / "out") == names_in(tmp_path / "in")
    job(tmp_path / "in", tmp_path / "table", format="parquet")
    assert len(dedup.read(tmp_path / "table").compute()) == 5
    job(tmp_path / "in/b.txt.gz", tmp_path / "shards", shard_size=1)
    assert names_in(tmp_path / "shards") == ["part-00000.txt.gz", "part-00001.txt.gz"]


@given(st.lists(st.text("aé \x0b\u2028", max_size=9), max_size=9), st.integers(1, 12))
def test_a_file_may_be_cut_anywhere(tmp_path_factory, lines, size):
    content = "\ufeff" + "".join(f"{line}\r\n" for line in lines)
    source = put(tmp_path_factory.mktemp("in") / "a", content)
    sizes = replace(DEFAULT_SIZES, span_bytes=size, partition_bytes=size, batch_bytes=size)
    assert table_of(open_corpus(source, format="lines", sizes=sizes))["text"].to_pylist() == lines


def test_a_cut_changes_only_its_line(tmp_path):
    shared = "This sentence is in both of these two lines. " * 2
    source = put(tmp_path / "a.txt", f"{shared}One.\r\n{shared}Two.\r\n")
    step = {"method": "substrings", "min_bytes": 50}
    job(source, tmp_path / "out", step)
    texts = dedup.substrings(dedup.read(source, format="lines"), min_bytes=50).compute().text
    assert (tmp_path / "out/a.txt").read_bytes() == "".join(f"{t}\r\n" for t in texts).encode()
    assert (tmp_path / "out/a.txt").stat().st_size < source.stat().st_size


def test_errors_name_the_cure(tmp_path):
    source = put(tmp_path / "a.txt", b"a\n\xe9\n")
    with pytest.raises(DataError, match="--input-format lines"):
        dedup.read(source)
    with pytest.raises(DataError, match=r"a\.txt is not in the encoding utf-8, at line 2"):
        job(source, tmp_path / "out")
    with pytest.raises(OptionError, match=r"no place for the column 'exact_keep'.*--format"):
        job(source, tmp_path / "out", mark=True)
