import resource
from datetime import datetime
from decimal import Decimal
from uuid import UUID

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datatrove.pipeline.readers import ParquetReader

from daskdedup.errors import DataError
from daskdedup.files.batch import BATCH_BYTES, BATCH_ROWS
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.sizes import FileSizes
from daskdedup.files.tables import cast_table, select_rows, without_views
from support.files import batches, copy, names_in, put, table_of

VIEW = pa.string_view()
WORDS = ["a", None, "more than twelve bytes"]
TYPES = pa.table(
    {
        "int": [2**53 + 1, None, -1],
        "float": [float("inf"), None, -0.0],
        "decimal": [Decimal("1.10"), None, Decimal("-2.00")],
        "time": pa.array([1, None, 2], pa.timestamp("ns", "Asia/Tokyo")),
        "string": WORDS,
        "large": pa.array(WORDS, pa.large_string()),
        "view": pa.array(WORDS, VIEW),
        "binary": pa.array([b"\xff", None, b""], pa.binary_view()),
        "dictionary": pa.array(WORDS, pa.dictionary(pa.int8(), pa.string())),
        "views": pa.array([WORDS, None, []], pa.list_(pa.field("element", VIEW))),
        "struct": pa.array([{"a": "x"}, None, {"a": None}], pa.struct([("a", VIEW)])),
        "struct.a": [1, 2, 3],
        "map": pa.array([[("k", "v")], None, []], pa.map_(VIEW, VIEW)),
        "uuid": pa.array([UUID(int=1).bytes, None, UUID(int=2).bytes], pa.uuid()),
        "json": pa.array(["1", None, "[]"], pa.json_(VIEW)),
        "null": pa.nulls(3),
        "nulls": pa.array([[None] * 5, None, [None] * 4], pa.list_(pa.field("element", pa.null()))),
    }
)


def test_every_value_and_type_survives_a_filter(tmp_path):
    corpus = open_corpus(put(tmp_path / "in/a.parquet", TYPES))
    copy(corpus, tmp_path / "out", lambda table: select_rows(table, np.array([False, True, True])))
    assert pq.read_table(tmp_path / "out/a.parquet").equals(TYPES[1:])


def test_rows_of_every_type_can_be_taken_in_arrow_and_pandas():
    taken = select_rows(TYPES, np.array([2, 0]))
    assert taken.equals(pa.concat_tables([TYPES[2:], TYPES[:1]]))
    frame = cast_table(TYPES, without_views(TYPES.schema)).to_pandas(types_mapper=pd.ArrowDtype)
    assert frame[[False, False, True]]["view"].tolist() == WORDS[2:]


@pytest.mark.parametrize("columns", [[], ["struct.a"], ["view", "int"]])
def test_only_the_columns_asked_for_are_read(tmp_path, columns):
    path = put(tmp_path / "a.parquet", TYPES)
    [batch] = batches(open_corpus(path), columns)
    assert (batch.table.to_pydict(), len(batch.table)) == (TYPES.select(columns).to_pydict(), 3)
    assert open_corpus(path, columns=columns).schema.names == columns


def test_a_missing_column_lists_those_that_exist(tmp_path):
    with pytest.raises(DataError, match=r"no column 'txet'.*Its columns are 'id', 'text'"):
        open_corpus(put(tmp_path / "a.parquet", {"id": [1], "text": ["a"]}), columns=["txet"])


def test_files_without_rows_keep_their_place_and_schema(tmp_path):
    put(tmp_path / "in/a.parquet", TYPES)
    put(tmp_path / "in/b.parquet", TYPES[:0])
    pq.ParquetWriter(tmp_path / "in/c.parquet", TYPES.schema).close()
    corpus = open_corpus(tmp_path / "in")
    assert [len(batch.table) for batch in batches(corpus)] == [3, 0, 0]
    copy(corpus, tmp_path / "out", lambda table: table[:0])
    assert pq.read_table(tmp_path / "out/a.parquet").equals(TYPES[:0])


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        (pa.array([1], pa.int32()), pa.array([2**40]), pa.int64()),
        (pa.array([-1]), pa.array([2**63], pa.uint64()), pa.decimal128(38, 0)),
        (pa.array([1]), pa.array([0.5]), pa.float64()),
        (pa.nulls(1), pa.array(["a"]), pa.string()),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"], VIEW), pa.large_string()),
        (pa.array([[]]), pa.array([["a"]]), pa.list_(pa.string())),
    ],
)
def test_types_that_differ_are_widened(tmp_path, first, second, merged):
    put(tmp_path / "a.parquet", {"x": first})
    put(tmp_path / "b.parquet", {"x": second})
    column = table_of(open_corpus(tmp_path))["x"]
    assert (column.type, column.to_pylist()) == (merged, first.to_pylist() + second.to_pylist())


def test_no_column_or_field_is_dropped(tmp_path):
    required = pa.schema([pa.field("id", pa.int64(), nullable=False)])
    put(tmp_path / "in/a.parquet", pa.table({"id": [1]}, required).append_column("m", [[{"x": 1}]]))
    put(tmp_path / "in/b.parquet", {"m": [{"y": "b", "x": 2}], "extra": [True]})
    assert pq.read_table(copy(open_corpus(tmp_path / "in"), tmp_path / "out")).to_pylist() == [
        {"id": 1, "m": {"x": 1, "y": None}, "extra": None},
        {"id": None, "m": {"x": 2, "y": "b"}, "extra": True},
    ]


def test_a_conflict_names_both_files(tmp_path):
    put(tmp_path / "a.parquet", {"text": ["a"]})
    put(tmp_path / "b.parquet", {"text": ["b"], "m": [{"id": 1}]})
    put(tmp_path / "c.parquet", {"text": ["c"], "m": [{"id": "1"}]})
    with pytest.raises(DataError, match=r"'m\.id' is int64 in .*b\.parquet but string in .*c\."):
        open_corpus(tmp_path)
    assert len(table_of(open_corpus(tmp_path, columns=["text"]))) == 3


def test_widening_never_rounds(tmp_path):
    put(tmp_path / "a.parquet", {"x": [2**53 + 1]})
    put(tmp_path / "b.parquet", {"x": [0.5]})
    with pytest.raises(DataError, match=r"a\.parquet: 'x' is double in other files"):
        table_of(open_corpus(tmp_path))


@pytest.mark.parametrize("in_files", [False, True])
def test_hive_columns_survive_for_every_reader(tmp_path, in_files):
    duckdb.sql(f"""
        copy (from (values ('1', 'x', 'a/b', 2020), ('2', 'y', 'en', 2021)) t(id, text, tag, year))
        to '{tmp_path}/in' (format parquet, partition_by (tag, year),
                            write_partition_columns {in_files})""")
    corpus = open_corpus(tmp_path / "in")
    expected = [("x", "a/b", 2020), ("y", "en", 2021)]
    assert (
        list(zip(*table_of(corpus).drop_columns("id").to_pydict().values(), strict=True))
        == expected
    )
    out = copy(corpus, tmp_path / "out")
    assert names_in(out) == names_in(tmp_path / "in")
    assert duckdb.sql(f"select text, tag, year from '{out}/**/*.parquet'").fetchall() == expected
    assert [document.text for document in ParquetReader(str(out))()] == ["x", "y"]
    if not in_files:  # otherwise they cannot read the input either
        assert pq.read_table(out)["tag"].to_pylist() == ["a/b", "en"]
        assert dd.read_parquet(out)["year"].compute().tolist() == [2020, 2021]


def test_folder_values_are_not_altered(tmp_path):
    put(tmp_path / "zip=007/a.parquet", {"text": ["a"]})
    put(tmp_path / "zip=__HIVE_DEFAULT_PARTITION__/a.parquet", {"text": ["b"]})
    assert table_of(open_corpus(tmp_path), ["zip"])["zip"].to_pylist() == ["007", None]


@pytest.mark.parametrize("index", [pd.Index([7, 8, 9], name="key"), [7, 5, 9], pd.RangeIndex(3)])
@pytest.mark.parametrize("read", [pd.read_parquet, lambda path: dd.read_parquet(path).compute()])
def test_pandas_gets_its_index_and_dtypes_back(tmp_path, index, read):
    frame = pd.DataFrame({"n": pd.array([1, None, 3], "Int64")}, index)
    frame.to_parquet(tmp_path / "a.parquet")
    corpus = open_corpus(tmp_path / "a.parquet")
    copy(corpus, tmp_path / "out", lambda table: table[:2].append_column("keep", [[True, False]]))
    pd.testing.assert_frame_equal(read(tmp_path / "out"), frame[:2].assign(keep=[True, False]))


def test_a_stale_schema_in_the_metadata_is_dropped(tmp_path):
    spark = {b"org.apache.spark.sql.parquet.row.metadata": b"{}"}
    corpus = open_corpus(put(tmp_path / "a.parquet", pa.table({"n": [1]}, metadata=spark)))
    same = copy(corpus, tmp_path / "same")
    marked = copy(corpus, tmp_path / "marked", lambda table: table.append_column("keep", [[True]]))
    assert pq.read_schema(same / "a.parquet").metadata == spark
    assert not pq.read_schema(marked / "a.parquet").metadata


def test_a_large_file_becomes_parts_that_sort_in_order(tmp_path):
    sizes = FileSizes(partition_rows=10)
    put(tmp_path / "in/a-1.parquet", {"n": [-1]})
    put(tmp_path / "in/a.parquet", {"n": range(120)}, row_group_size=5)
    corpus = open_corpus(tmp_path / "in", sizes=sizes)
    assert batches(corpus)[-1].where(9) == f"{tmp_path}/in/a.parquet, row 120"
    names = names_in(copy(corpus, tmp_path / "out"))
    assert names[1:] == [f"a.part-{number:05}.parquet" for number in range(12)]
    assert table_of(open_corpus(tmp_path / "out", sizes=sizes))["n"].to_pylist() == list(
        range(-1, 120)
    )


def test_a_corpus_that_is_read_in_other_batches_has_another_token(tmp_path):
    path = put(tmp_path / "a.parquet", {"n": range(9)})
    corpora = [open_corpus(path, sizes=FileSizes(batch_rows=rows)) for rows in (3, 3, 5)]
    assert [len(batches(corpus)) for corpus in corpora] == [3, 3, 2]
    assert corpora[0].token == corpora[1].token != corpora[2].token


def test_a_corpus_in_one_row_group_is_shared_out(tmp_path):
    sizes = FileSizes(row_group_part_bytes=1000, partition_bytes=1000)
    corpus = open_corpus(put(tmp_path / "a.parquet", {"n": range(1001)}), sizes=sizes)
    assert [partition.rows for partition in corpus.partitions] == [250, 250, 250, 251]
    assert table_of(corpus)["n"].to_pylist() == list(range(1001))


def test_many_tiny_files_share_partitions_and_few_are_open(tmp_path):
    content = put(tmp_path / "one.parquet", {"text": ["a"]}).read_bytes()
    for number in range(800):
        put(tmp_path / f"in/{number}.parquet", content)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        corpus = open_corpus(tmp_path / "in")
        copy(corpus, tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert len(corpus.partitions) <= 10
    assert len(names_in(tmp_path / "out")) == 800


@pytest.mark.parametrize("as_dictionary", [False, True])
def test_copies_that_the_footer_counts_once_are_planned_and_batched_at_full_size(
    tmp_path, as_dictionary
):
    copies = pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int32), ["word " * 2000])
    path = put(tmp_path / "a.parquet", {"text": copies}, store_schema=as_dictionary)
    corpus = open_corpus(path)
    assert sum(partition.bytes for partition in corpus.partitions) >= 10_000 * 10_000
    rows = [len(batch.table) for batch in batches(corpus)]
    assert sum(rows) == 10_000
    assert max(rows) * 10_000 <= 1.01 * BATCH_BYTES


def test_short_rows_come_in_full_batches(tmp_path):
    corpus = open_corpus(put(tmp_path / "a.parquet", {"n": range(100_000)}))
    rows = [len(batch.table) for batch in batches(corpus)]
    assert max(rows) == BATCH_ROWS
    assert len(rows) <= 8


def test_one_large_row_group_is_not_held_whole(tmp_path):
    texts = [f"{number:1000}" for number in range(120_000)]
    path = put(tmp_path / "a.parquet", {"text": texts}, compression="none")
    partition = open_corpus(path).partitions[-1]
    before = pa.total_allocated_bytes()
    assert max(pa.total_allocated_bytes() - before for _ in partition.read()) < 3 * BATCH_BYTES


@pytest.mark.parametrize("change", [lambda path: put(path, {"n": [3, 4, 5]}), lambda p: p.unlink()])
def test_a_file_that_changed_since_it_was_listed_is_an_error(tmp_path, change):
    path = put(tmp_path / "a.parquet", {"n": [1, 2]})
    [partition] = open_corpus(path).partitions
    reader = partition.read()
    next(reader)
    change(path)
    for attempt in (reader, partition.read()):
        with pytest.raises(DataError, match=r"a\.parquet has changed or gone"):
            next(attempt)


def test_a_damaged_page_names_its_file(tmp_path):
    path = put(tmp_path / "a.parquet", {"text": ["precious"]}, write_page_checksum=True)
    put(path, path.read_bytes().replace(b"precious", b"previous", 1))
    with pytest.raises(DataError, match=r"Cannot read .*a\.parquet: .*checksum"):
        table_of(open_corpus(path))


@pytest.mark.parametrize("wrap", [lambda at: at, lambda at: {"n": 1, "times": [at]}])
def test_an_int96_date_is_exact_or_an_error(tmp_path, wrap):
    def corpus(year):
        table = pa.table({"at": [wrap(datetime(year, 12, 31)), None]})
        pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
        return open_corpus(tmp_path)

    assert table_of(corpus(2261))["at"].to_pylist() == [wrap(datetime(2261, 12, 31)), None]
    with pytest.raises(DataError, match=r"a\.parquet has INT96 dates outside"):
        corpus(9999)
