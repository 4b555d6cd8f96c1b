"""What the reader finds reaches the job, its summary and the command."""

import json
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError, OptionError
from support.files import put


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
