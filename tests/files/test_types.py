"""The tool that wrote the input reads the same types from the output."""

import json
from datetime import UTC, datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daskdedup.errors import DataError
from daskdedup.files.formats import parquet_types
from daskdedup.files.read.reading import open_corpus
from support.files import copy, put

SPARK = b"org.apache.spark.sql.parquet.row.metadata"
NOON = datetime(2020, 1, 2, 12)


def marked(table):
    return table.append_column("keep", pa.repeat(True, len(table)))


@pytest.mark.parametrize("value", [NOON, {"times": [NOON]}])
def test_int96_is_written_as_int96(tmp_path, value):
    path = put(tmp_path / "a.parquet", {"at": [value]}, use_deprecated_int96_timestamps=True)
    written = pq.ParquetFile(copy(open_corpus(path), tmp_path / "out", marked) / "a.parquet")
    assert written.schema.column(0).physical_type == "INT96"
    assert written.read().to_pylist() == [{"at": value, "keep": True}]
    assert parquet_types.INT96 not in written.metadata.metadata


def test_int96_beside_local_timestamps_becomes_an_instant(tmp_path):
    path = put(tmp_path / "a.parquet", {"at": [NOON]}, use_deprecated_int96_timestamps=True)
    out = copy(open_corpus(path), tmp_path / "out", lambda t: t.append_column("local", [[NOON]]))
    table = pq.read_table(out)
    assert table.schema.types == [pa.timestamp("us", "UTC"), pa.timestamp("us")]
    assert table.to_pylist() == [{"at": NOON.replace(tzinfo=UTC), "local": NOON}]


def test_sparks_own_schema_follows_the_columns(tmp_path):
    fields = [{"name": "gone", "type": "long"}, {"name": "span", "type": "interval day"}]
    metadata = {SPARK: json.dumps({"fields": fields}), b"licence": b"x", b"avro.schema": b"{}"}
    path = put(tmp_path / "a.parquet", pa.table({"gone": [1], "span": [2]}, metadata=metadata))
    corpus = open_corpus(path, rename={"span": "days"}, columns=["days"])
    written = pq.read_schema(copy(corpus, tmp_path / "out", marked) / "a.parquet").metadata
    assert set(written) == {SPARK, b"licence"}
    fields = json.loads(written[SPARK])["fields"]
    assert [(each["name"], each["type"]) for each in fields] == [
        ("days", "interval day"),
        ("keep", "boolean"),
    ]


@pytest.mark.parametrize("value", ["'POINT(1 2)'::geometry", "'01:02:03+00'::timetz", "uuid()"])
def test_duckdb_reads_its_types_back(tmp_path, value):
    duckdb.sql(f"copy (select {value} as x, 1 as gone) to '{tmp_path}/a.parquet'")
    corpus = open_corpus(tmp_path / "a.parquet", rename={"x": "y"}, columns=["y"])
    corpus.require_writable()
    out = copy(corpus, tmp_path / "out", marked)
    queries = f"select x from '{tmp_path}/a.parquet'", f"select y from '{out}/a.parquet'"
    before, after = (
        duckdb.sql(f"select typeof(v), v::varchar from ({query}) t(v)").fetchall()
        for query in queries
    )
    assert before == after


@pytest.mark.parametrize(
    ("value", "name"),
    [("interval 3 day", "INTERVAL"), ("[interval 3 day]", "INTERVAL"), ("1::variant", "VARIANT")],
)
def test_a_type_that_arrow_cannot_write_is_refused_by_name(tmp_path, value, name):
    duckdb.sql(f"copy (select 'a' as text, {value} as x) to '{tmp_path}/a.parquet'")
    corpus = open_corpus(tmp_path)
    with pytest.raises(DataError, match=rf"'x' of .*a\.parquet has the type {name}.*--select"):
        corpus.require_writable()
    corpus.require_writable(["text"])
    open_corpus(tmp_path, columns=["text"]).require_writable()


def test_an_avro_enum_stays_a_string(tmp_path):
    data = put(tmp_path / "a.parquet", {"n": [1], "e": ["x"]}, store_schema=False).read_bytes()
    string, enum = b"\x01e\x25\x00\x4c\x1c", b"\x01e\x25\x08\x4c\x4c"
    assert string in data
    out = copy(open_corpus(put(tmp_path / "a.parquet", data.replace(string, enum))), tmp_path / "o")
    assert pq.read_table(out).to_pylist() == [{"n": 1, "e": "x"}]
