import json

import dask.dataframe as dd
import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import daskdedup.dataframe as dedup
from daskdedup.errors import OptionError, OutputError
from daskdedup.files.write import shards
from support.files import names_in, put
from support.jobs import corpus, load, save, table_of
from support.sizes import file_sizes


def tables_in(folder):
    return [pq.read_table(folder / name) for name in names_in(folder)]


def test_shards_are_even_and_in_corpus_order(tmp_path, scheduler, small_tasks):
    source = save(table_of(corpus()), tmp_path / "in", 7)
    dedup.Job(source, "exact", output=tmp_path / "mirror").run()
    options = {"output": tmp_path / "out", "removed": tmp_path / "gone", "shard_size": 50}
    summary = dedup.Job(source, "exact", **options).run()
    tables, expected = tables_in(tmp_path / "out"), load(tmp_path / "mirror")
    assert pa.concat_tables(tables) == expected
    assert summary["files_out"] == len(tables) == -(-len(expected) // 50)
    assert max(map(len, tables)) - min(map(len, tables)) <= 1
    assert len(load(tmp_path / "gone")) == 300 - len(expected)


@settings(max_examples=25)
@given(st.lists(st.integers(0, 9), min_size=1, max_size=5), st.integers(1, 12))
def test_any_files_are_cut_evenly(tmp_path_factory, lengths, size):
    folder, total = tmp_path_factory.mktemp("job"), 0
    for number, length in enumerate(lengths):
        put(folder / f"in/{number}.parquet", {"n": pa.array(range(total, total + length), "int8")})
        total += length
    with file_sizes(spool_bytes=1):
        dedup.Job(folder / "in", output=folder / "out", shard_size=size).run()
    tables = tables_in(folder / "out")
    assert pa.concat_tables(tables)["n"].to_pylist() == list(range(total))
    assert len(tables) == max(-(-total // size), 1)
    assert max(map(len, tables)) - min(map(len, tables)) <= 1


def test_a_size_in_bytes_evens_out_long_and_short_rows(run, tmp_path):
    lines = [json.dumps({"text": "x" * length}) + "\n" for length in [9] * 999 + [900] * 40]
    put(tmp_path / "a.jsonl", "".join(lines))
    assert run("lines a.jsonl -o out --shard-size 20kB --frequency-threshold 9999")[0] == 0
    texts = [(tmp_path / "out" / name).read_text() for name in names_in(tmp_path / "out")]
    assert "".join(texts) == "".join(lines) and len(texts) == 3
    assert max(map(len, texts)) - min(map(len, texts)) < 2 * 913


def test_every_column_counts_towards_a_size():
    columns = {
        "chat": [[{"role": "ab", "n": 1}] * 3, None],
        "kind": pa.array(["abc", None]).dictionary_encode(),
        "view": pa.array(["abcd", "a"], pa.string_view()),
        "map": pa.array([[("k", "vv")], []], pa.map_(pa.string(), pa.string())),
        "none": pa.nulls(2),
    }
    weights = shards.ShardSize.of("1 MiB").weights(pa.record_batch(columns))
    assert weights.tolist() == [1 + 30 + 3 + 4 + 3, 1 + 1]


def test_key_value_folders_keep_their_own_shards(tmp_path):
    for name in ("lang=de/x/a", "lang=de/y/b", "lang=en/c"):
        put(tmp_path / f"in/{name}.csv", f'text\n"{name[-1]}"\n')
    dedup.Job(tmp_path / "in", output=tmp_path / "out", shard_size=5).run()
    assert names_in(tmp_path / "out") == ["lang=de/part-00000.csv", "lang=en/part-00000.csv"]
    assert (tmp_path / "out/lang=de/part-00000.csv").read_text() == 'text\n"a"\n"b"\n'


def test_any_frame_is_sharded(tmp_path):
    frame = dd.from_pandas(pd.DataFrame({"text": list("abcdea")}), npartitions=3)
    dedup.write(dedup.exact(frame), tmp_path / "out", shard_size=3)
    assert [each["text"].to_pylist() for each in tables_in(tmp_path / "out")] == [
        ["a", "b", "c"],
        ["d", "e"],
    ]


def test_a_failure_while_sharding_leaves_the_old_output(tmp_path, monkeypatch):
    source = save(table_of(corpus()), tmp_path / "in", 2)
    options = {"output": tmp_path / "out", "overwrite": True, "work_dir": tmp_path / "work"}
    put(tmp_path / "out/old.parquet", {"text": ["old"]})
    with monkeypatch.context() as patch, pytest.raises(OutputError):
        patch.setattr(pq.ParquetWriter, "write_table", lambda *_: 1 / 0)
        dedup.Job(source, "exact", shard_size=200, **options).run()
    assert load(tmp_path / "out")["text"].to_pylist() == ["old"]
    dedup.Job(source, "exact", shard_size=200, **options).run()
    assert names_in(tmp_path / "out") == ["part-00000.parquet", "part-00001.parquet"]


@pytest.mark.parametrize(
    ("compression", "suffix"),
    [("none", ""), ("gzip", ".gz"), ("zstd", ".zst"), ("xz", ".xz"), ("bzip2", ".bz2")],
)
@pytest.mark.parametrize("shard_size", [None, 5])
def test_text_formats_take_a_codec(tmp_path, compression, suffix, shard_size):
    pd.DataFrame({"text": ["a"]}).to_json(tmp_path / "a.ndjson.gz", orient="records", lines=True)
    options = {"compression": compression, "shard_size": shard_size}
    dedup.Job(tmp_path / "a.ndjson.gz", output=tmp_path / "out", **options).run()
    name = f"{'part-00000' if shard_size else 'a'}.ndjson{suffix}"
    assert pd.read_json(tmp_path / "out" / name, lines=True).text.tolist() == ["a"]


@pytest.mark.parametrize(
    ("compression", "stored"), [(None, "ZSTD"), ("none", "UNCOMPRESSED"), ("lz4", "LZ4_RAW")]
)
def test_parquet_takes_a_codec(tmp_path, compression, stored):
    source = put(tmp_path / "a.parquet", {"text": ["a"]}, compression="zstd")
    dedup.Job(source, output=tmp_path / "out", compression=compression, shard_size=5).run()
    query = f"select compression from parquet_metadata('{tmp_path}/out/*')"
    assert duckdb.sql(query).fetchall() == [(stored,)]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"shard_size": 0}, "a number of rows, or a size"),
        ({"shard_size": "5 parsecs"}, "a number of rows, or a size"),
        ({"shard_size": 5}, "one format.*--format"),
        ({"compression": "xz"}, "parquet cannot be compressed with xz.*snappy"),
    ],
)
def test_what_cannot_be_written_is_refused_before_the_job(tmp_path, options, error):
    put(tmp_path / "in/a.parquet", {"text": ["a"]})
    put(tmp_path / "in/b.csv", "text\nb\n")
    with pytest.raises(OptionError, match=error):
        dedup.Job(tmp_path / "in", output=tmp_path / "out", **options).run(on_start=pytest.fail)
