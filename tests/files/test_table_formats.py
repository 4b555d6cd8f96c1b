"""Rows that a Delta, Iceberg or Hudi table has deleted never come back."""

import json
import os

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from daskdedup.errors import DataError
from daskdedup.files.reading import open_corpus
from support.files import put, table_of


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
