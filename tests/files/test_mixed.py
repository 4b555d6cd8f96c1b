import json

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError
from support.files import names_in, put
from support.sizes import file_sizes

RECORD = '{"id": "j1", "content": "b", "meta": {"n": 1.10}}\n'


@pytest.fixture
def sources(tmp_path):
    put(tmp_path / "mix/a.parquet", {"id": [1, 2], "text": ["a", "a"], "tags": [[1], [2]]})
    lines = RECORD + '{"id": "j2", "content": "a"}\n'
    put(tmp_path / "mix/b.jsonl.zst", zstandard.compress(lines.encode()))
    put(tmp_path / "mix/c.csv", "id,text\n007,c\n008,b\n")
    return tmp_path / "mix"


def test_each_file_keeps_its_format_and_its_columns(run, sources, tmp_path):
    status, printed = run("exact mix -o out")
    assert status and "--rename" in printed
    assert run("exact mix -o out --rename content=text --report r.html --removed gone")[0] == 0
    out = tmp_path / "out"
    assert pq.read_table(out / "a.parquet") == pq.read_table(sources / "a.parquet")[:1]
    with zstandard.open(out / "b.jsonl.zst", "rt") as lines:
        assert lines.read() == RECORD.replace("content", "text")
    assert (out / "c.csv").read_text() == "id,text\n007,c\n"
    assert names_in(tmp_path / "gone") == names_in(sources)


def test_one_format_for_all_needs_one_type_for_a_column(run, sources, tmp_path):
    command = "exact mix -o out --rename content=text --format parquet"
    status, printed = run(command)
    assert status and "'id' is int64" in printed and "--select" in printed
    status, printed = run("exact mix -o out --rename content=text --id-column id")
    assert status and "name another column" in " ".join(printed.split())
    assert run(f"{command} --select text --select tags")[0] == 0
    assert pq.read_table(tmp_path / "out").to_pydict() == {
        "text": ["a", "b", "c"],
        "tags": [[1], None, None],
    }


@pytest.mark.parametrize("options", [{}, {"format": "jsonl"}, {"format": "json", "shard_size": 9}])
@pytest.mark.parametrize("select", [(), ["text"]])
def test_the_rows_are_the_same_however_they_are_written(sources, tmp_path, options, select):
    options = options | {"rename": {"content": "text"}, "select": select}
    dedup.Job(sources, "exact", output=tmp_path / "out", **options).run()
    assert list(dedup.read(tmp_path / "out", columns=["text"]).text.compute()) == ["a", "b", "c"]


def test_a_frame_of_several_formats_is_written_back_in_them(sources, tmp_path):
    frame = dedup.read(sources, rename={"content": "text"}, columns=["text"])
    dedup.write(dedup.exact(frame), tmp_path / "out")
    assert names_in(tmp_path / "out") == names_in(sources)
    with pytest.raises(DataError, match=r"is JSON Lines, not Parquet.*call read without a format"):
        dedup.read_parquet(sources)


def test_named_fields_are_compared_across_formats(tmp_path):
    meta = pa.array(
        [{"score": 1, "title": "t"}], pa.struct({"score": pa.int8(), "title": "string"})
    )
    put(tmp_path / "in/a.parquet", {"text": pa.array(["a"]).dictionary_encode(), "meta": meta})
    record = '{"text": "a", "meta": {"title": "mine", "score": 2.5}}\n'
    put(tmp_path / "in/b.jsonl", record)
    put(tmp_path / "in/c.csv", "")
    step = {"method": "exact", "keep": "max:meta.score"}
    dedup.Job(tmp_path / "in", step, output=tmp_path / "out").run()
    assert names_in(tmp_path / "out") == ["b.jsonl"]
    assert (tmp_path / "out/b.jsonl").read_text() == record


@pytest.mark.parametrize("values", [[], [np.nan]])
@pytest.mark.parametrize("other", ["b.parquet", "b.jsonl"])
def test_a_column_without_values_merges_with_any_type(tmp_path, values, other):
    blank = pd.Series(values, dtype=float)
    put(tmp_path / "in/a.parquet", pa.table({"text": blank, "tags": np.array(values, float)}))
    row = {"text": "b", "tags": ["x"]}
    put(
        tmp_path / "in" / other, json.dumps(row) if "json" in other else pa.Table.from_pylist([row])
    )
    assert dedup.Job(tmp_path / "in", "exact").run()["documents_out"] == len(values) + 1
    dedup.Job(tmp_path / "in", "exact", output=tmp_path / "out", format="parquet").run()
    nulls = [{"text": None, "tags": None}] * len(values)
    assert pq.read_table(tmp_path / "out").to_pylist() == [*nulls, row]


def test_a_column_with_a_number_is_not_blank(tmp_path):
    put(tmp_path / "a.parquet", {"text": [np.nan, 1.5]})
    put(tmp_path / "b.parquet", {"text": ["b"]})
    with pytest.raises(DataError, match="'text' is double"):
        dedup.read(tmp_path)


def test_an_output_named_as_another_format_asks_for_that(run, tmp_path):
    put(tmp_path / "a.jsonl", '{"text": "a"}\n')
    status, printed = run("exact a.jsonl -o clean.parquet")
    assert status and "--format parquet" in " ".join(printed.split())
    assert run("exact a.jsonl -o clean.parquet --format parquet")[0] == 0
    assert pd.read_parquet(tmp_path / "clean.parquet").text.tolist() == ["a"]


@pytest.mark.parametrize(
    ("name", "content", "advises_an_option"),
    [
        ("b.csv", b"text\n\xff\n", True),
        ("b.csv", "text,id\na\n", True),
        ("b.xlsx", "a,b", True),
        ("notes.md", "words", True),
        ("b --old.jsonl", '{"text": "cut', False),
    ],
)
def test_only_advice_to_pass_an_option_is_qualified(tmp_path, name, content, advises_an_option):
    source, other = put(tmp_path / "a.csv", "text\na\n"), put(tmp_path / "other" / name, content)
    with pytest.raises(DataError) as error:
        dedup.Job(source, {"method": "exact", "against": other.parent})
    assert ("each can have its own" in str(error.value)) == advises_an_option


def test_every_format_goes_from_bucket_to_bucket(s3, tmp_path):
    (tmp_path / "in").mkdir()
    frame = pd.DataFrame({"text": ["same"]})
    frame.assign(text="a").to_json(tmp_path / "in/a.json.xz", orient="records")
    frame.assign(text="b").to_csv(tmp_path / "in/b.csv.bz2", index=False)
    frame.assign(text="c").to_feather(tmp_path / "in/c.feather")
    datasets.Dataset.from_dict({"text": ["a", "d"]}).save_to_disk(tmp_path / "in/d")
    put(tmp_path / "texts/e.txt", "e")
    url = s3.bucket()
    s3.fs.put(f"{tmp_path}/", url, recursive=True)
    inputs, options = [f"{url}/in", f"{url}/texts/*.txt"], {"storage_options": s3.options}
    with file_sizes(small_file_bytes=0, ahead_file_bytes=0):
        dedup.Job(inputs, "exact", output=f"{url}/out", **options).run()
    s3.fs.invalidate_cache()
    s3.fs.get(f"{url}/out", str(out := tmp_path / "out"), recursive=True)
    assert list(dedup.read([out / "in", f"{out}/texts/*.txt"]).text.compute()) == list("abcde")
    assert datasets.load_from_disk(out / "in/d")["text"] == ["d"]
    with file_sizes(small_file_bytes=0, ahead_file_bytes=0):
        dedup.Job(inputs, output=f"{url}/even", format="jsonl", shard_size=2, **options).run()
    assert sorted(dedup.read(f"{url}/even", **options).text.compute()) == list("aabcde")
