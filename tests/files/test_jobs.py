"""What the reader finds reaches the job, its summary and the command."""

import json
from datetime import datetime
from pathlib import Path

import dask.dataframe as dd
import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError, OptionError
from support.files import names_in, put


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_the_advice_for_a_file_without_the_text_can_be_followed(run, tmp_path, suffix):
    for name, row in {"a": {"text": "same", "7": 1}, "b": {"content": "same", "7": 2}}.items():
        content = json.dumps(row) if suffix == "jsonl" else {k: [v] for k, v in row.items()}
        put(tmp_path / f"mixed/{name}.{suffix}", content)
    status, printed = run("exact mixed -o out")
    assert status == 1
    assert f"b.{suffix} has no column 'text'" in printed and "--rename OLD=text" in printed
    with pytest.raises(DataError, match="rename="):
        dedup.exact(dedup.read("mixed"))

    options = "--rename content=text --rename 7=8 --select text --select 8"
    assert run(f"exact mixed -o out --keep first {options}")[0] == 0
    frame = dedup.read("mixed", rename={"content": "text", "7": "8"}, columns=["text", "8"])
    for result in (dedup.read("out"), dedup.exact(frame, keep="first")):
        assert result.compute().to_dict("records") == [{"text": "same", "8": 1}]


def test_a_frame_is_renamed_by_its_reader(run):
    with pytest.raises(OptionError, match="reader"):
        dedup.Job(dedup.read("in"), ["exact"], rename={"a": "b"})


def test_skipped_files_are_named_with_the_likeliest_data_first(run, tmp_path):
    for name in (*(f".git/{number}" for number in range(150)), "_SUCCESS", "chat.log"):
        put(tmp_path / "in" / name, "words")
    _, printed = run("exact in --dry-run --summary s.json")
    summary = json.loads(Path("s.json").read_text())
    assert (summary["files_skipped"], len(summary["skipped"])) == (152, 100)
    assert summary["skipped"][0] == f"{tmp_path}/in/chat.log"
    assert "in/chat.log" in printed and "147 more" in printed


def test_a_type_that_would_be_lost_stops_a_job_that_writes_it(run, tmp_path):
    duckdb.sql("copy (select 'a' as text, interval 1 day as x) to 'a.parquet'")
    status, printed = run("exact a.parquet -o out")
    assert (status, "INTERVAL" in printed, Path("out").exists()) == (1, True, False)
    assert (
        run("exact a.parquet --dry-run")[0] == run("exact a.parquet -o out --select text")[0] == 0
    )
    dedup.write(dedup.exact(dedup.read("a.parquet"))[["text"]], "python")
    assert pq.read_table("out") == pq.read_table("python")


def load_dataset(folder, kind="parquet"):
    import datasets

    files = sorted(map(str, Path(folder).iterdir()))
    read = {"parquet": datasets.Dataset.from_parquet, "json": datasets.Dataset.from_json}[kind]
    return read(files, cache_dir="cache")


@pytest.mark.parametrize("kind", ["parquet", "json"])
def test_files_without_rows_are_left_out_so_that_every_reader_loads_the_folders(
    run, tmp_path, small_tasks, kind
):
    for name, texts in {"a": [], "b": ["x", "y"], "c": ["x"], "d": ["z"]}.items():
        lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
        columns = {"text": pa.array(texts, pa.string())}
        put(tmp_path / f"few/{name}.{kind}", lines if kind == "json" else columns)
    summary = dedup.Job("few", ["exact"], output="kept", removed="removed").run()
    assert summary["files_out"] == 2
    for folder, texts in {"kept": ["x", "y", "z"], "removed": ["x"]}.items():
        read = dd.read_json if kind == "json" else dd.read_parquet
        assert read(f"{folder}/*")["text"].compute().tolist() == texts
        assert ds.dataset(folder, format=kind).to_table()["text"].to_pylist() == texts
        assert list(load_dataset(folder, kind)["text"]) == texts


def test_a_folder_without_rows_has_one_file_with_the_columns(run, tmp_path, small_tasks):
    for name in "ab":
        put(tmp_path / f"few/{name}.parquet", {"text": [name]})
    dedup.Job("few", ["exact"], output="kept", removed="removed").run()
    assert names_in(tmp_path / "removed") == ["a.parquet"]
    assert pq.read_table("removed").to_pydict() == {"text": []}


def test_features_and_int96_survive_a_filter(run):
    import datasets

    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(2))
    rows = {"text": ["a", "a", "b"], "label": [0, 1, 1]}
    datasets.Dataset.from_dict(rows, features).to_parquet("a.parquet")
    table = pq.read_table("a.parquet").append_column("at", [[datetime(2020, 1, 2)] * 3])
    pq.write_table(table, "a.parquet", use_deprecated_int96_timestamps=True)
    frame = dedup.read("a.parquet")
    dedup.write(dedup.exact(frame[frame["label"] == 1], mark=True), "out")
    assert load_dataset("out").features["label"] == features["label"]
    assert pq.ParquetFile(next(Path("out").iterdir())).schema.column(2).physical_type == "INT96"
