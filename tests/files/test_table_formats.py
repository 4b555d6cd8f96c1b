"""Rows that a Delta, Iceberg or Hudi table has deleted never come back."""

import json
import os
import tarfile
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError
from daskdedup.files.read.reading import open_corpus
from support.files import copy, names_in, put, table_of


@pytest.fixture
def table(tmp_path):
    rows = {"text": ["kept", "deleted", "private", "other"], "tag": ["a b", "a b", "a b", "c"]}
    write_deltalake(tmp_path / "table", pa.table(rows), partition_by=["tag"])
    table = DeltaTable(tmp_path / "table")
    table.delete("text = 'deleted'")
    table.update(new_values={"text": "redacted"}, predicate="text = 'private'")
    return table


def texts(inputs, **options):
    return sorted(table_of(open_corpus(inputs, **options))["text"].to_pylist())


@pytest.mark.parametrize("checkpoint", [False, True])
def test_only_the_live_files_of_a_delta_table_are_read(table, tmp_path, monkeypatch, checkpoint):
    monkeypatch.chdir(tmp_path)
    if checkpoint:
        table.create_checkpoint()
        os.remove(f"table/_delta_log/{0:020}.json")
    table.delete("tag = 'c'")
    os.symlink("table/tag=a%20b", "link")
    for inputs in ("table", "table/tag=a%20b", "table/*/*.parquet", "link"):
        assert texts(inputs) == ["kept", "redacted"]
    assert sum("/tag=" in name for name in open_corpus("table").skipped) == 3


def test_a_missing_live_file_is_an_error(table, tmp_path):
    os.remove(next(uri for uri in table.file_uris() if "tag=c" in uri))
    with pytest.raises(DataError, match="table lacks its live file tag=c/"):
        open_corpus(tmp_path / "table")
    assert texts(tmp_path / "table/tag=a%20b") == ["kept", "redacted"]


def test_a_named_file_must_be_live(table, tmp_path):
    assert texts(table.file_uris()) == ["kept", "other", "redacted"]
    with pytest.raises(DataError, match="not a live file of the Delta table"):
        open_corpus(sorted(tmp_path.glob("table/tag=*/*.parquet")))  # as a shell expands it


@pytest.mark.parametrize("inside", ["", "/table", "/table/tag=a%20b", "/table/*/*.parquet"])
def test_a_delta_table_in_a_bucket(table, tmp_path, s3, inside):
    url = s3.bucket()
    s3.fs.put(str(tmp_path / "table"), f"{url}/table", recursive=True)
    assert set(texts(url + inside, storage_options=s3.options)) - {"other"} == {"kept", "redacted"}


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ({"add": {"path": "tag=c/a", "deletionVector": {"cardinality": 1}}}, "deletion vectors"),
        ({"add": {"path": "s3://elsewhere/tag=c/a"}}, "files outside"),
        ({"add": {"path": "xy/a"}}, "files outside"),
        ({"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}, "column mapping"),
        ({"protocol": {"readerFeatures": ["v2Checkpoint"]}}, "v2Checkpoint"),
    ],
)
def test_a_delta_table_whose_files_are_not_enough_is_refused(table, tmp_path, action, cause):
    put(tmp_path / f"table/_delta_log/{3:020}.json", json.dumps(action))
    with pytest.raises(DataError, match=f"table is a Delta table with {cause}.*Export its live"):
        open_corpus(tmp_path / "table")


def test_a_delta_log_with_a_gap_is_refused(table, tmp_path):
    os.remove(tmp_path / f"table/_delta_log/{1:020}.json")
    with pytest.raises(DataError, match="needs Delta's own reader"):
        open_corpus(tmp_path / "table")


@pytest.mark.parametrize("inside", ["", "/t", "/t/data/k=1", "/t/*/*/*", "/t/data/k=1/a.parquet"])
@pytest.mark.parametrize(
    ("kind", "sign"),
    [("an Iceberg", "metadata/v1.metadata.json"), ("a Hudi", ".hoodie/hoodie.properties")],
)
def test_other_tables_are_refused_by_name(tmp_path, inside, kind, sign):
    put(tmp_path / "t/data/k=1/a.parquet", {"text": ["a"]})
    put(tmp_path / "t" / sign, "{}")
    with pytest.raises(DataError, match=f"/t is {kind} table.*Export its live rows"):
        open_corpus(f"{tmp_path}{inside}")


def test_folders_named_data_and_metadata_are_no_table(tmp_path):
    for name in ("data/a.parquet", "metadata/b.parquet"):
        put(tmp_path / name, {"text": ["a"]})
    assert texts(tmp_path) == ["a", "a"]


# Ways to name a folder that holds a table. The archives have it at their root, or inside `t/`.
CHAINS = [
    "simplecache::{bucket}/t",
    "filecache::{bucket}/t/*/*.parquet",
    "blockcache::{bucket}",
    "dir://t::{bucket}",
    "dir://*/*.parquet::simplecache::{bucket}/t",
    "zip://::{here}/root.zip",
    "zip://*/*.parquet::{here}/root.zip",
    "zip://t::{here}/inside.zip",
    "zip://::simplecache::{bucket}/archives/root.zip",
    "simplecache::zip://::{here}/inside.zip",
    "dir://t::zip://::{here}/inside.zip",
    "tar://::{here}/root.tar",
    "tar://::{here}/dot.tar",
    "tar://t/*/*.parquet::{here}/inside.tar",
]


def publish(folder, chain, s3):
    """Put the folder where the chain leads, and return that URL."""
    here, bucket = folder.parent, s3.bucket() if "bucket" in chain else None
    for name, prefix in {"root": "", "inside": "t/", "dot": "./"}.items():
        with (
            zipfile.ZipFile(here / f"{name}.zip", "w") as zipped,
            tarfile.open(here / f"{name}.tar", "w") as tarred,
        ):
            for path in names_in(folder):
                zipped.write(folder / path, prefix + path)
                tarred.add(folder / path, prefix + path)
    if "archives" in chain:
        s3.fs.put_file(here / "root.zip", f"{bucket}/archives/root.zip")
    elif bucket:
        s3.fs.put(str(folder), f"{bucket}/t", recursive=True)
    return chain.format(here=here, bucket=bucket)


@pytest.mark.parametrize("chain", CHAINS)
def test_a_delta_table_behind_a_cache_or_in_an_archive(table, tmp_path, s3, chain):
    url = publish(tmp_path / "table", chain, s3)
    assert texts(url, storage_options={"s3": s3.options}) == ["kept", "other", "redacted"]


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize(
    ("kind", "sign"),
    [("an Iceberg", "metadata/v1.metadata.json"), ("a Hudi", ".hoodie/hoodie.properties")],
)
def test_other_tables_are_refused_behind_a_cache_or_in_an_archive(tmp_path, s3, chain, kind, sign):
    put(tmp_path / "t/data/a.parquet", {"text": ["a"]})
    put(tmp_path / "t" / sign, "{}")
    with pytest.raises(DataError, match=f"is {kind} table"):
        open_corpus(publish(tmp_path / "t", chain, s3), storage_options={"s3": s3.options})


def test_in_an_archive_a_named_file_must_be_live_and_a_live_file_present(tmp_path, s3):
    write_deltalake(folder := tmp_path / "t", pa.table({"text": ["kept", "deleted"]}))
    [dead] = folder.glob("*.parquet")
    DeltaTable(folder).delete("text = 'deleted'")
    with pytest.raises(DataError, match="not a live file"):
        open_corpus(publish(folder, f"zip://{dead.name}::{{here}}/root.zip", s3))
    os.remove(DeltaTable(folder).file_uris()[0])
    with pytest.raises(DataError, match="lacks its live file"):
        open_corpus(publish(folder, "zip://::{here}/root.zip", s3))


def test_a_cache_does_not_hold_on_to_the_log_of_a_table_that_was_made_again(tmp_path, s3):
    url, options = s3.bucket(), {"s3": s3.options}
    for text in ("old", "new"):
        write_deltalake(tmp_path / text, pa.table({"text": [text]}))
        s3.fs.put(f"{tmp_path / text}/", f"{url}/t", recursive=True)
        assert texts(f"simplecache::{url}/t", storage_options=options) == [text]


MOMENT = datetime(2024, 1, 2, 3, 4, 5, 6)
PARTITION_VALUES = [
    pa.array([9.5, 10.5, 1e20, 1e-7, float("-inf"), None]),
    pa.array([0.1, 2.0], pa.float32()),
    pa.array([1, -2, None], pa.int16()),
    pa.array([date(2024, 1, 2), None]),
    pa.array([MOMENT, None], pa.timestamp("us", "UTC")),
    pa.array([MOMENT, None], pa.timestamp("us")),
    pa.array([True, False, None]),
    pa.array([Decimal("-1.50"), Decimal("10.05"), None], pa.decimal128(5, 2)),
    pa.array(["10115", "20095"]),
    pa.array(["a/b=c%20 é:+", "", None]),
    pa.array([b"ab"]),
    pa.array([None], pa.date32()),
]


def partitioned(folder, values):
    rows = {"text": [f"row {number}" for number in range(len(values))], "key": values}
    write_deltalake(folder, pa.table(rows), partition_by=["key"])
    return folder


def as_deltalake_reads(folder):
    return DeltaTable(folder).to_pyarrow_dataset().to_table().sort_by("text")


@pytest.mark.parametrize("checkpoint", [False, True])
@pytest.mark.parametrize("values", PARTITION_VALUES, ids=lambda values: str(values.type))
def test_partition_columns_are_those_of_the_log(tmp_path, values, checkpoint):
    folder = partitioned(tmp_path / "t", values)
    if checkpoint:
        DeltaTable(folder).create_checkpoint()
    expected = as_deltalake_reads(folder)
    assert expected["key"].type == values.type
    for records in (None, ["text"]):
        assert table_of(open_corpus(folder, records=records)).sort_by("text") == expected
    written = names_in(copy(open_corpus(folder), tmp_path / "out"))
    assert written == [name for name in names_in(folder) if name.startswith("key=")]


def rewrite_log(folder, old, new):
    log = folder / f"_delta_log/{0:020}.json"
    assert old in log.read_text()
    log.write_text(log.read_text().replace(old, new))


def test_a_timestamp_without_an_offset_is_in_utc(tmp_path):
    folder = partitioned(tmp_path / "t", pa.array([MOMENT], pa.timestamp("us", "UTC")))
    rewrite_log(folder, '"2024-01-02T03:04:05.000006Z"', '"2024-01-02 03:04:05"')  # as Spark's
    assert table_of(open_corpus(folder)) == as_deltalake_reads(folder)
    assert as_deltalake_reads(folder)["key"][0].as_py() == datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)


def test_the_log_outranks_the_folders_name_and_changes_the_token(tmp_path):
    folder = partitioned(tmp_path / "t", pa.array([1]))
    token = open_corpus(folder).token
    rewrite_log(folder, '{"key":"1"}', '{"key":"2"}')
    assert table_of(open_corpus(folder))["key"].to_pylist() == [2]
    assert open_corpus(folder).token != token


def test_keep_max_compares_a_double_partition_as_numbers(tmp_path):
    rows = pa.table({"text": ["same"] * 3, "score": [9.5, 10.5, None]})
    write_deltalake(tmp_path / "t", rows, partition_by=["score"])
    dedup.write(dedup.exact(dedup.read(tmp_path / "t"), keep="max:score"), tmp_path / "out")
    assert os.listdir(tmp_path / "out") == ["score=10.5"]


def test_a_plain_folder_beside_a_table_takes_its_type_or_is_named(tmp_path):
    partitioned(tmp_path / "a", pa.array([9.5]))
    put(tmp_path / "b/key=10/x.parquet", {"text": ["plain"]})
    assert table_of(open_corpus(tmp_path))["key"] == pa.chunked_array([[9.5, 10.0]])
    put(tmp_path / "b/key=high/x.parquet", {"text": ["plain"]})
    with pytest.raises(DataError, match=r"'key' is double in .*/a/key=9.5.*'high' of .*/b/"):
        open_corpus(tmp_path)


def test_tables_whose_partition_types_conflict_are_named(tmp_path):
    partitioned(tmp_path / "a", pa.array([10115]))
    partitioned(tmp_path / "b", pa.array(["10115"]))
    with pytest.raises(DataError, match=r"'key' is int64 in .*/a/.* but string in .*/b/"):
        open_corpus(tmp_path)
