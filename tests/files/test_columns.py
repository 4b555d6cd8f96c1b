"""Renaming columns, and files that lack one."""

import json

import pytest

from daskdedup.errors import DataError, OptionError, OptionTypeError
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.sizes import FileSizes
from support.files import copy, put, table_of


@pytest.fixture(params=["parquet", "jsonl", "records"])
def corpus_of(request, tmp_path):
    """Open files with these rows, in each way that files are read."""
    sizes = FileSizes(span_bytes=40, batch_bytes=40, partition_bytes=40)

    def make(*files, fields=("text",), **options):
        for number, rows in enumerate(files):
            if request.param == "parquet":
                names = dict.fromkeys(name for row in rows for name in row) or ["other"]
                columns = {name: [row.get(name) for row in rows] for name in names}
                put(tmp_path / f"in/{number}.parquet", columns)
            else:
                put(tmp_path / f"in/{number}.jsonl", "\n".join(map(json.dumps, rows)) + "\n")
        records = fields if request.param == "records" else None
        return open_corpus(tmp_path / "in", records=records, sizes=sizes, **options)

    return make


def test_a_whole_file_without_a_column_is_refused(corpus_of):
    corpus = corpus_of([{"text": "a"}], [{"content": "b", "id": 1}] * 9)
    with pytest.raises(DataError, match=r"in/1\.\w+ has no column 'text'.*'content'.*--rename"):
        corpus.require(["text"])


def test_rows_without_it_and_files_without_rows_are_accepted(corpus_of):
    late = [{"id": 1}] * 20 + [{"text": "b", "m": {"url": "c"}}]
    corpus = corpus_of([{"text": None, "m": {"url": "a"}}], late, [], fields=["text", "m.url"])
    corpus.require(["text", "m.url"])
    assert table_of(corpus)["text"].to_pylist() == [None] * 21 + ["b"]
    with pytest.raises(DataError, match=r"has no column 'm\.id'"):
        corpus.require(["m.id"])


def test_a_column_in_the_folders_name_counts(tmp_path):
    open_corpus(put(tmp_path / "in/tag=a/x.parquet", {"text": ["a"]}).parent.parent).require(
        ["tag"]
    )


def test_files_with_other_names_are_read_as_one(corpus_of, tmp_path):
    files = [{"text": "a", "n": 1}], [{"content": "b", "n": 2}] * 5
    corpus = corpus_of(*files, rename={"content": "text"})
    corpus.require(["text"])
    assert corpus.token != open_corpus(tmp_path / "in", records=corpus.records).token
    rows = table_of(open_corpus(copy(corpus, tmp_path / "out"))).to_pylist()
    assert rows == [{"text": "a", "n": 1}] + [{"text": "b", "n": 2}] * 5


def test_names_can_be_swapped_and_then_chosen(corpus_of):
    rename = {"text": "raw", "raw": "text"}
    corpus = corpus_of([{"text": "a", "raw": "b"}], [{"raw": "c"}], rename=rename, columns=["text"])
    assert table_of(corpus).to_pydict() == {"text": ["b", "c"]}


def test_a_new_name_must_be_free(corpus_of):
    with pytest.raises(DataError, match=r"in/0\..*'text'.*Rename the other too"):
        corpus_of([{"text": "a", "content": "b"}], rename={"content": "text"})


def test_a_record_keeps_all_bytes_but_its_renamed_keys(tmp_path):
    content = '{ "b" : 1.0, "c\\u006fntent":"x" ,"m":{"b":1}}\n{"content":"y","b":2}\n{"n":1}\n'
    path, rename = put(tmp_path / "a.jsonl", content), {"content": "text", "b": 'lông "b"'}
    out = copy(open_corpus(path, records=["text"], rename=rename), tmp_path / "out")
    assert (out / "a.jsonl").read_text().splitlines() == [
        r'{ "lông \"b\"" : 1.0, "text":"x" ,"m":{"b":1}}',
        r'{"text":"y","lông \"b\"":2}',
        '{"n":1}',
    ]


def test_what_cannot_be_renamed_is_refused(tmp_path):
    put(tmp_path / "tag=a/x.parquet", {"text": ["a"]})
    with pytest.raises(OptionError, match="folders"):
        open_corpus(tmp_path, rename={"tag": "label"})
    with pytest.raises(OptionTypeError, match="dict"):
        open_corpus(tmp_path, rename=["text=body"])
