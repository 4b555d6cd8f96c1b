import bz2
import json
import lzma
import random

import datasets
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskdedup.dataframe as dedup
from _daskdedup.json import scanner
from daskdedup.errors import DataError
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.sizes import FileSizes
from support.files import names_in, put, table_of
from support.sizes import file_sizes

ROWS = [{"id": 1, "text": "a, ]"}, {"id": 2, "text": 'é\n"b"'}, {"id": 3, "text": "a, ]"}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(' ,]["\\é\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a}", max_size=2), inner),
    max_leaves=6,
)


def exact(source, output, **options):
    return dedup.Job(source, "exact", output=output, **options).run()


@pytest.mark.parametrize("name", ["a.json", "a.json.xz", "a.json.bz2", "a.jsonl.xz", "a.jsonl.bz2"])
def test_pandas_reads_back_what_it_wrote(tmp_path, name):
    lines = ".jsonl" in name
    pd.DataFrame(ROWS).to_json(tmp_path / name, orient="records", lines=lines)
    exact(tmp_path / name, tmp_path / "out")
    assert pd.read_json(tmp_path / "out" / name, lines=lines).to_dict("records") == ROWS[:2]


def test_polars_duckdb_and_datasets_read_an_array(tmp_path):
    pl.DataFrame(ROWS).write_json(tmp_path / "a.json")
    exact(tmp_path / "a.json", tmp_path / "out")
    file = str(tmp_path / "out/a.json")
    assert pl.read_json(file).to_dicts() == ROWS[:2]
    assert duckdb.read_json(file).pl().to_dicts() == ROWS[:2]
    assert datasets.Dataset.from_json(file, cache_dir=str(tmp_path)).to_list() == ROWS[:2]


def test_records_keep_their_bytes_and_indentation(tmp_path):
    source = put(tmp_path / "a.json", json.dumps(ROWS, indent=4).replace(": 1,", ": 1.10,"))
    exact(source, tmp_path / "out")
    expected = json.dumps(ROWS[:2], indent=4).replace(": 1,", ": 1.10,") + "\n"
    assert (tmp_path / "out/a.json").read_text() == expected


def test_arrays_and_lines_convert_into_each_other_with_marks(tmp_path):
    source = put(tmp_path / "a.json", "\ufeff" + json.dumps(ROWS, indent=1).replace("\n", "\r\n"))
    exact(source, tmp_path / "lines", format="jsonl", mark=True)
    rows = list(map(json.loads, (tmp_path / "lines/a.jsonl").read_text().splitlines()))
    assert [row["exact_keep"] for row in rows] == [True, True, False]
    dedup.Job(tmp_path / "lines", output=tmp_path / "array", format="json").run()
    assert json.loads((tmp_path / "array/a.json").read_text()) == rows


@pytest.mark.parametrize("ending", ["\r", "\r\n", "\n"])
@pytest.mark.parametrize("indent", [None, 2])
def test_no_line_of_json_lines_holds_the_line_ending_of_an_array(tmp_path, ending, indent):
    records = ",\n".join(json.dumps(row, indent=indent) for row in ROWS)
    source = put(tmp_path / "a.json", f"[\n{records}\n]\n".replace("\n", ending))
    exact(source, tmp_path / "out", format="jsonl")
    expected = "".join(json.dumps(row, separators=",:") + "\n" for row in ROWS[:2])
    assert (tmp_path / "out/a.jsonl").read_bytes() == expected.encode()


def test_a_line_ending_within_a_string_is_escaped_for_json_lines(tmp_path):
    exact(put(tmp_path / "a.json", '[{"text": "a\r\nb"}]'), tmp_path / "out", format="jsonl")
    assert (tmp_path / "out/a.jsonl").read_bytes() == b'{"text":"a\\r\\nb"}\n'


@given(st.lists(values, max_size=6), st.sampled_from([None, 2]), st.integers(1, 40))
def test_an_array_is_split_as_python_parses_it(tmp_path_factory, items, indent, size):
    rows = [{"text": "x", "value": item} for item in items]
    source = put(tmp_path_factory.mktemp("in") / "a.json", json.dumps(rows, indent=indent))
    sizes = FileSizes(batch_bytes=size, first_record_bytes=8)
    records = table_of(open_corpus(source, records=["text"], sizes=sizes)).columns[-1]
    assert [json.loads(record) for record in records.to_pylist()] == rows
    compact = scanner.compact(records.combine_chunks().view(pa.large_string()))
    assert compact.to_pylist() == [json.dumps(row, separators=",:") for row in rows]


def test_an_empty_array_has_no_rows(tmp_path):
    put(tmp_path / "in/a.json", " [\n] ")
    put(tmp_path / "in/b.jsonl", LINES)
    assert exact(tmp_path / "in", tmp_path / "out", removed=tmp_path / "gone")["documents_in"] == 3
    assert names_in(tmp_path / "out") == names_in(tmp_path / "gone") == ["b.jsonl"]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('[{"text": "a"}, {"text": "b"', "record 2 is not valid JSON"),
        ('[{"text": "a"} {"text": "b"}]', "record 1 .* not followed by a comma"),
        ('[{"text": "a"},\n]', "has a comma after its last record"),
        ('[{"text": "a"},,]', "record 2 is not valid JSON"),
        ('[{"text": "a"}, 1]', "record 2: the record is not a JSON object. Repair"),
        ('[{"text": "a"}]\n[{"text": "b"}]', "goes on after its array"),
        ('["a", "b"]', "an array of objects"),
    ],
)
def test_a_broken_array_is_named(tmp_path, text, error):
    with pytest.raises(DataError, match=f"a.json.*{error}"):
        exact(put(tmp_path / "a.json", text), tmp_path / "out")


@pytest.mark.parametrize(("suffix", "codec"), [("xz", lzma), ("bz2", bz2)])
def test_every_stream_of_a_file_is_read_or_the_file_is_refused(tmp_path, suffix, codec):
    stream, path = codec.compress(LINES), tmp_path / f"a.jsonl.{suffix}"
    assert len(table_of(open_corpus(put(path, stream + b"\0" * 8 + stream)))) == 6
    for damaged in (stream + b"?" + stream[1:], stream + stream[:-9]):
        with pytest.raises(DataError, match=path.name):
            table_of(open_corpus(put(path, damaged)))


def test_an_array_is_recognised_in_a_large_block_of_bzip2(tmp_path):
    rows = [{"text": random.Random(0).randbytes(400_000).hex()}]
    source = put(tmp_path / "a.json.bz2", bz2.compress(json.dumps(rows).encode()))
    assert table_of(open_corpus(source)).to_pylist() == rows


def chat(content, **more):
    return {"messages": [{"role": "user", "content": content, **more}]}


def call(**arguments):
    return [{"function": {"name": "f", "arguments": arguments}}]


CHATS = [
    chat("hello"),
    chat([{"type": "text", "text": "hello"}]),
    chat([{"type": "text", "text": "other"}]),
    chat(None, tool_calls=call(x=1)),
    chat(None, tool_calls=call(x="1")),
    chat(None, tool_calls=call(x={"y": [1, "2"]})),
    chat(None, tool_calls=call(x={"y": [1, "2"]})),
    chat(None, tool_calls=call(**{f"key{number}": number for number in range(3000)})),
]


@pytest.mark.parametrize("rows_at_once", [1, 100])
def test_chats_may_mix_the_kinds_of_their_values(tmp_path, rows_at_once):
    lines = [json.dumps(each) + "\n" for each in CHATS]
    source = put(tmp_path / "a.jsonl", "".join(lines))
    read = table_of(
        open_corpus(source, records=["messages"], sizes=FileSizes(batch_rows=rows_at_once))
    )["messages"].to_pylist()
    assert read[0][0]["content"] == [{"text": "hello", "type": None}]
    assert read[4][0]["tool_calls"][0]["function"]["arguments"] == '{"x":"1"}'
    with file_sizes(batch_rows=rows_at_once):
        exact(source, tmp_path / "out", column="messages")
    kept = "".join(line for number, line in enumerate(lines) if number not in (1, 6))
    assert (tmp_path / "out/a.jsonl").read_text() == kept


def test_mixed_kinds_are_refused_where_they_would_be_written_changed(tmp_path):
    source = put(tmp_path / "a.json", json.dumps(CHATS[:2]))
    with pytest.raises(DataError, match=r"record 2: 'messages\[\].content' is an array"):
        exact(source, tmp_path / "out", column="messages", format="parquet")


def test_an_empty_array_beside_other_files_is_no_error(tmp_path):
    put(tmp_path / "a.json", "[]")
    put(tmp_path / "b.jsonl", '{"text": "a"}\n')
    assert table_of(open_corpus(tmp_path)).to_pylist() == [{"text": "a"}]
