"""Any Dask DataFrame goes in, and the result behaves as any other."""

import gc
import weakref

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dask.callbacks import Callback
from pandas.testing import assert_frame_equal

import daskdedup
import daskdedup.dataframe as dedup
from daskdedup.errors import DataError, OutputError
from support.jobs import corpus, load, presets, save, table_of
from support.sizes import no_cache

pytestmark = pytest.mark.usefixtures("small_tasks")


@pytest.fixture
def folder(tmp_path):
    return save(table_of(corpus(), wide=[f"{i:0>2000}" for i in range(300)]), tmp_path / "in", 6)


def survivors(frame):
    return frame[daskdedup.minhash_dedup(frame["text"]).fillna(True).astype(bool).to_numpy()]


def rows(start, stop):
    return pd.DataFrame(
        {"id": range(start, stop), "text": pd.array(corpus()[start:stop], "string")}
    )


@pytest.mark.parametrize("read", [dedup.read_parquet, dd.read_parquet])
def test_the_result_is_right_under_dasks_operations(folder, tmp_path, read):
    docs = read(folder)
    result, expected = presets.minhash(docs), survivors(docs.compute())
    assert_frame_equal(result.compute(), expected)
    assert_frame_equal(result[["id"]].compute(), expected[["id"]])
    assert_frame_equal(result[result["id"] > 200].compute(), expected[expected["id"] > 200])
    assert_frame_equal(result.head(3), expected.head(3))
    assert_frame_equal(result.tail(3), expected.tail(3))
    assert_frame_equal(result.partitions[3].compute(), expected[expected["id"] // 50 == 3])
    assert_frame_equal(result.persist().compute(), expected)
    assert (len(result), result["id"].sum().compute()) == (len(expected), expected["id"].sum())
    assert result.index.compute().tolist() == expected.index.tolist()
    result.to_parquet(tmp_path / "out", write_index=False)
    assert load(tmp_path / "out")["id"].to_pylist() == expected["id"].tolist()


SOURCES = {
    "pandas": lambda: dd.from_pandas(rows(0, 300), npartitions=4),
    "map": lambda: dd.from_map(rows, [0, 100, 100], [100, 100, 300]),
    "delayed": lambda: dd.from_delayed([dask.delayed(rows)(i, i + 150) for i in (0, 150)]),
    "concat": lambda: dd.concat([SOURCES["map"](), SOURCES["pandas"]().partitions[1]]),
    "persisted": lambda: SOURCES["pandas"]().persist(),
    "repartitioned": lambda: SOURCES["map"]().repartition(npartitions=5),
    "above the mean": lambda: (docs := SOURCES["map"]())[docs["id"] > docs["id"].mean()],
    "sorted": lambda: SOURCES["map"]().assign(key=lambda df: -df["id"]).set_index("key"),
}


@pytest.mark.parametrize("name", SOURCES)
def test_any_frame_goes_in(name, scheduler):
    docs = SOURCES[name]()
    assert_frame_equal(presets.minhash(docs).compute(), survivors(docs.compute()))


def test_a_shuffled_frame_is_made_once(scheduler):
    """Its rows may come in another order each time, so only the set of texts is known."""
    docs = dd.from_pandas(rows(0, 300).dropna(), npartitions=5).shuffle("id")
    texts = dedup.exact(docs)["text"].compute()
    assert sorted(texts) == sorted(set(corpus()) - {None})


def test_a_filter_that_rules_out_files_keeps_the_rows_aligned(folder):
    docs = dd.read_parquet(folder)
    docs = docs[docs["id"] >= 120]
    assert_frame_equal(presets.minhash(docs).compute(), survivors(docs.compute()))


def test_building_a_job_computes_nothing(folder):
    def refuse(*_, **__):
        raise AssertionError("computed")

    with dask.config.set(scheduler=refuse):
        docs = dedup.lines(dedup.minhash(dedup.read_parquet(folder), mark=True))
        docs = dedup.sentences(docs[docs["minhash_keep"]]).optimize()
    assert list(docs.columns)[-1] == "minhash_component"


@pytest.mark.parametrize(
    "make", [dd.from_map, lambda f, n: dd.from_delayed([*map(dask.delayed(f), n)])]
)
def test_no_text_waits_between_passes(make):
    alive, most = [], 0

    def partition(i):
        alive.append(weakref.ref(frame := rows(30 * i, 30 * i + 30)))
        return frame

    def count(key, result, graph, state, _):
        nonlocal most
        held = sum(isinstance(value, pd.DataFrame) for value in state["cache"].values())
        most = max(most, held)

    docs = dedup.lines(dedup.exact(make(partition, range(10))).assign(extra=1))
    alive.clear()
    with Callback(posttask=count):
        total = docs["text"].str.len().sum().compute(scheduler="sync")
    gc.collect()
    assert total > 0
    assert most <= 1
    assert len(alive) == 30  # once for each method to sign, and once for the result
    assert not any(ref() is not None for ref in alive)


def test_a_chain_signs_each_step_once(folder, tmp_path, monkeypatch):
    from daskdedup.methods import EqualKeys

    signed, sign = [], EqualKeys.sign
    monkeypatch.setattr(EqualKeys, "sign", lambda *args: signed.append(len(args[1])) or sign(*args))
    docs = dedup.exact(dedup.read_parquet(folder))
    dedup.write(dedup.minhash(dedup.lines(docs[docs["id"] >= 0])), tmp_path / "out")
    assert sum(signed) == len(corpus())


def test_index_and_objects_are_untouched_and_edited_text_keeps_its_dtype():
    frame = pd.DataFrame(
        {
            "text": pd.Series(["menu\na", "menu\nb", np.nan, "menu\nb"], dtype=object),
            "kind": pd.Categorical(["menu\na", "menu\nb", None, "menu\nb"]),
            "things": [["a"], {"b": 1}, 3j, None],
            7: [1.5, np.nan, 2.5, 3.5],
        }
    ).set_axis(pd.Index(["w", "x", "x", "z"], name="name"))
    with dask.config.set({"dataframe.convert-string": False}):
        docs = dd.from_pandas(frame, npartitions=2)
    docs = presets.lines(
        presets.lines(docs, frequency_threshold=2), column="kind", frequency_threshold=2
    )
    result = dedup.exact(docs)
    expected = frame.iloc[:3].copy()
    expected["text"] = np.array(["a", "b", np.nan], object)
    expected = expected.astype({"text": object}).assign(kind=pd.Categorical(["a", "b", None]))
    assert result.known_divisions
    assert_frame_equal(result.compute(), expected)


def test_write_unites_the_types_of_objects_and_keeps_a_named_index(tmp_path):
    frame = pd.DataFrame({"text": ["a", "b", "b", "c"], "tags": [None, None, ["x"], ["y"]]})
    with dask.config.set({"dataframe.convert-string": False}):
        docs = dd.from_pandas(frame.set_axis(pd.Index(list("pqrs"), name="name")), npartitions=2)
    dedup.write(dedup.exact(docs), tmp_path / "out")
    assert pq.read_table(tmp_path / "out").to_pydict() == {
        "name": ["p", "q", "s"],
        "text": ["a", "b", "c"],
        "tags": [None, None, ["y"]],
    }


def test_types_survive_pandas_operations(tmp_path):
    table = table_of(
        ["a", "b", "a"],
        big=[2**53 + 1, None, 0],
        real=[float("nan"), None, 1.0],
        nested=[[{"a": b"\xff"}], None, []],
        pairs=pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int8())),
    )
    docs = dedup.exact(dedup.read_parquet(save(table, tmp_path / "in")))
    dedup.write(docs[docs["id"] >= 0], tmp_path / "out")
    written, expected = load(tmp_path / "out"), load(tmp_path / "in").slice(0, 2)
    assert written.schema == expected.schema
    assert repr(written.to_pylist()) == repr(expected.to_pylist())


def test_a_choice_of_columns_still_mirrors_the_files(folder, tmp_path):
    dedup.write(dedup.exact(dedup.read_parquet(folder))[["id"]], tmp_path / "out")
    assert pq.read_table(tmp_path / "out/0005.parquet").column_names == ["id"]


@pytest.mark.parametrize("change", [lambda df: df.iloc[::-1], lambda df: df.iloc[1:]])
def test_a_frame_that_changes_between_passes_is_an_error(tmp_path, change):
    calls = []

    def partition(_):
        calls.append(1)
        return change(rows(0, 50)) if len(calls) > 1 else rows(0, 50)

    docs = dedup.exact(dd.from_map(partition, [0], meta=rows(0, 0)))
    with pytest.raises(DataError, match="changed between two passes"):
        dedup.write(docs, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_file_that_changes_between_passes_is_an_error_unless_it_is_cached(folder, tmp_path):
    def write(name, texts):
        def replace_file(stage, share):
            if stage == "minhash: cluster" and texts:
                save(table_of(texts, wide=["x"] * len(texts)), folder)

        docs = dedup.minhash(dedup.read_parquet(folder))
        dedup.write(docs, tmp_path / name, progress=replace_file)
        return load(tmp_path / name)

    assert write("unchanged", None) == write("cached", corpus()[49::-1])
    with no_cache(), pytest.raises(DataError, match=r"0000\.parquet"):
        write("out", corpus()[:50])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("read", [dedup.read_parquet, dd.read_parquet])
@pytest.mark.parametrize("path", ["in", ["in/0000.parquet", "in/0001.parquet"]])
def test_no_writer_deletes_its_input(folder, monkeypatch, read, path):
    monkeypatch.chdir(folder.parent)
    docs = dedup.minhash(read(path))
    docs = docs[docs["id"] > 0]
    with pytest.raises(ValueError, match="reading from"):
        docs.to_parquet("in", overwrite=True)
    with pytest.raises(OutputError):
        dedup.write(docs, "in", overwrite=True)
    assert len(load(folder)) == len(corpus())


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"column": "body"}, DataError, "no column 'body'.*'id', 'text', 'wide'"),
        ({"column": "id"}, DataError, "holds int64, not text.*'text', 'wide'"),
        ({"colum": "text"}, TypeError, "Did you mean 'column'"),
        ({"hashfc": "sha1"}, TypeError, "Did you mean 'hash_fc'"),
        ({"mark": "no"}, TypeError, "True or False"),
        ({"language": "engl"}, ValueError, "eng"),
    ],
)
def test_a_bad_option_fails_at_the_call(folder, options, error, message):
    with pytest.raises(error, match=message):
        dedup.minhash(dedup.read_parquet(folder), **options)


def test_marks_never_replace_a_column(folder):
    with pytest.raises(DataError, match="'exact_keep', a column that exists"):
        dedup.exact(dedup.read_parquet(folder).assign(exact_keep=True), mark=True)


@pytest.mark.parametrize("format", ["parquet", "jsonl"])
def test_marks_line_up_with_the_input_of_our_readers(folder, tmp_path, format):
    dedup.write(dedup.read_parquet(folder), tmp_path / "copy", format=format)
    docs = getattr(dedup, f"read_{format}")(tmp_path / "copy")
    marked, expected = dedup.exact(docs, mark=True), dedup.exact(docs).compute()
    assert docs.npartitions > 2
    assert_frame_equal(docs[marked["exact_keep"]].compute(), expected)
    labelled = docs.assign(keep=marked["exact_keep"]).compute()
    assert labelled[labelled["keep"]]["id"].tolist() == expected["id"].tolist()


def test_lining_up_by_an_index_that_repeats_is_an_error(folder):
    docs = dd.read_parquet(folder)
    with pytest.raises(ValueError, match="cannot be lined up"):
        docs[~dedup.exact(docs, mark=True)["exact_keep"]].compute()


READERS = {
    "our glob": lambda top: dedup.read_parquet(f"{top}/*/*.parquet"),
    "our plan": lambda top: dedup.read_parquet(top / "in").optimize(),
    "glob": lambda top: dd.read_parquet(f"{top}/*/*.parquet"),
    "plan": lambda top: dd.read_parquet(top / "in")[["text"]].dropna().optimize(),
    "map": lambda top: dd.from_map(pd.read_parquet, sorted(top.glob("in/*"))),
    "delayed": lambda top: dd.from_delayed([dask.delayed(pd.read_parquet)(min(top.glob("in/*")))]),
}


@pytest.mark.parametrize("name", READERS)
def test_write_finds_the_input_of_any_reader(folder, tmp_path, name):
    docs = dedup.exact(READERS[name](tmp_path))
    with pytest.raises(OutputError, match=r"holds|within|already reads"):
        dedup.write(docs, folder, overwrite=True)
    with pytest.raises(OutputError, match="overlaps"):
        dedup.write(docs, tmp_path.with_suffix(".out"), report=folder / "0000.parquet")


def test_write_finds_the_input_of_dasks_json_reader(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n')
    with pytest.raises(OutputError, match="holds"):
        dedup.write(dd.read_json(tmp_path / "a.jsonl", lines=True), tmp_path, overwrite=True)


def test_to_parquet_spares_an_input_that_was_read_through_a_link(folder, tmp_path):
    (tmp_path / "link").symlink_to(folder)
    with pytest.raises(ValueError, match="reading from"):
        dedup.exact(dedup.read_parquet(tmp_path / "link")).to_parquet(folder, overwrite=True)


def test_one_partition_survives_a_trip_through_delayed(scheduler):
    docs = dedup.exact(dd.from_pandas(rows(0, 300), npartitions=1))
    expected = docs["id"].compute().tolist()
    again = dedup.exact(dd.from_delayed(docs.to_delayed(), meta=rows(0, 0)))
    assert again["id"].compute().tolist() == expected


def test_an_index_is_never_dropped_for_a_column_of_its_name(tmp_path):
    frame = rows(0, 4).set_axis(pd.Index(range(100, 104), name="id"))
    with pytest.raises(DataError, match="both named 'id'"):
        dedup.write(dd.from_pandas(frame, npartitions=1), tmp_path / "out")
    dedup.write(dd.from_pandas(rows(0, 4).set_index("id", drop=False), 1), tmp_path / "out")
    assert load(tmp_path / "out").column_names == ["id", "text"]


def test_a_partition_may_lack_a_nested_field():
    frame = pd.DataFrame({"text": list("aaaa"), "meta": [{"l": "x"}, {"l": "x"}, {"z": 1}, None]})
    with dask.config.set({"dataframe.convert-string": False}):
        docs = dd.from_pandas(frame, npartitions=4)
    assert dedup.exact(docs, group_by="meta.l").compute().index.tolist() == [0, 2]
