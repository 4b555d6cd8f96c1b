import json

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.sizes import FileSizes
from support.files import names_in, put, table_of

FEATURES = datasets.Features(
    text=datasets.Value("string"),
    label=datasets.ClassLabel(names=["bad", "good"]),
    tags=datasets.List(datasets.ClassLabel(names=["x", "y"])),
)


def dataset(*texts):
    columns = {"text": texts, "label": [1] * len(texts), "tags": [[0, 1]] * len(texts)}
    info = datasets.DatasetInfo(license="MIT", features=FEATURES)
    return datasets.Dataset.from_dict(columns, info=info)


def exact(source, output, **options):
    return dedup.Job(source, "exact", output=output, **options).run()


def test_pandas_reads_back_its_feather_file(tmp_path):
    frame = pd.DataFrame({"text": ["a", "b", "a"], "kind": pd.Categorical(["y", "x", "x"])})
    frame.astype({"text": "string"}).to_feather(tmp_path / "a.feather", chunksize=1)
    exact(tmp_path / "a.feather", tmp_path / "out")
    expected = pd.read_feather(tmp_path / "a.feather")[:2]
    pd.testing.assert_frame_equal(pd.read_feather(tmp_path / "out/a.feather"), expected)


@pytest.mark.parametrize("kind", ["ipc", "ipc_stream"])
def test_polars_reads_back_its_files_and_streams(tmp_path, kind):
    frame = pl.DataFrame(
        {"text": ["a" * 20, "b", "a" * 20], "kind": ["y", "x", "x"], "n": [[1]] * 3}
    )
    frame = frame.cast({"kind": pl.Enum(["x", "y"])})
    getattr(frame, f"write_{kind}")(tmp_path / "a.arrow")
    exact(tmp_path / "a.arrow", tmp_path / "out", compression="zstd")
    read = getattr(pl, f"read_{kind}")(tmp_path / "out/a.arrow")
    assert read.equals(frame[:2]) and read.schema == frame.schema


def test_a_file_is_split_between_its_batches(tmp_path):
    sizes = FileSizes(span_bytes=1, least_partition_bytes=1)
    table = pa.table({"n": range(50), "text": map(str, range(50))})
    feather.write_feather(table, tmp_path / "data", chunksize=7)
    corpus = open_corpus(tmp_path / "data", sizes=sizes)
    assert len(corpus.partitions) == 8 and table_of(corpus) == table
    assert table_of(corpus, ["text"]) == table.select(["text"])


def test_dictionaries_of_parquet_become_values(tmp_path):
    table = pa.table({"text": pa.array(["a", "b", "c"]).dictionary_encode()})
    exact(put(tmp_path / "a.parquet", table, row_group_size=1), tmp_path / "out", format="arrow")
    assert pl.read_ipc(tmp_path / "out/a.arrow")["text"].to_list() == ["a", "b", "c"]


def test_damage_is_named(tmp_path):
    feather.write_feather(
        pa.table({"text": ["a", "marked"]}), path := tmp_path / "a.arrow", "uncompressed"
    )
    data = path.read_bytes()
    with pytest.raises(DataError, match=r"a\.arrow, row 2: invalid UTF-8"):
        table_of(open_corpus(put(path, data.replace(b"marked", b"mark\xff."))))
    names = data.replace(b"text", b"te\xfft")
    for damaged in (data[:-20], names, data.replace(b"\1\0\0\0\7\0\0\0", b"\0\0\0\x70\7\0\0\0")):
        with pytest.raises(DataError, match=r"Cannot read .*a\.arrow"):
            table_of(open_corpus(put(path, damaged)))


@pytest.mark.parametrize("options", [{}, {"shard_size": 1}, {"compression": "lz4"}])
def test_a_saved_dataset_opens_again_with_its_features(tmp_path, options):
    dataset("a", "b", "a", "b", "c").save_to_disk(tmp_path / "in", num_shards=5)
    before = datasets.load_from_disk(tmp_path / "in")
    before.map(lambda row: {"text": "cached"})
    assert any(name.startswith("cache-") for name in names_in(tmp_path / "in"))
    for _ in range(2):
        exact(tmp_path / "in", tmp_path / "out", overwrite=True, **options)
    after = datasets.load_from_disk(tmp_path / "out")
    assert after.to_list() == before.select([0, 1, 4]).to_list()
    assert (after.features, after.info.license) == (FEATURES, "MIT")
    assert after._fingerprint != before._fingerprint


@pytest.mark.parametrize("options", [{}, {"shard_size": 10}])
def test_every_split_stays_a_split_even_without_rows(tmp_path, options):
    splits = {"train": dataset("a", "b"), "test": dataset("a"), "validation": dataset("b")}
    datasets.DatasetDict(old=dataset("c")).save_to_disk(tmp_path / "in")
    datasets.DatasetDict(splits).save_to_disk(tmp_path / "in")
    exact(tmp_path / "in", tmp_path / "out", removed=tmp_path / "gone", explain=True, **options)
    kept, gone = (datasets.load_from_disk(tmp_path / name) for name in ("out", "gone"))
    assert [(name, list(each["text"])) for name, each in kept.items()] == [
        ("train", []),
        ("test", ["a"]),
        ("validation", ["b"]),
    ]
    assert all(each.features == FEATURES for each in kept.values())
    assert gone.num_rows == {"train": 2, "test": 0, "validation": 0}
    assert gone["test"].features == gone["train"].features


def test_features_follow_their_columns(tmp_path):
    dataset("a", "a").with_format("numpy", ["label"]).save_to_disk(tmp_path / "in")
    exact(tmp_path / "in", tmp_path / "out", rename={"label": "y"}, select=["text", "y"], mark=True)
    after = datasets.load_from_disk(tmp_path / "out")
    assert after.features["y"] == FEATURES["label"]
    assert [row["exact_keep"] for row in after] == [True, False]


def test_a_converted_dataset_has_no_descriptions(tmp_path):
    dataset("a", "a").save_to_disk(tmp_path / "in")
    exact(tmp_path / "in", tmp_path / "out", format="parquet")
    [name] = names_in(tmp_path / "out")
    read = datasets.Dataset.from_parquet(str(tmp_path / "out" / name), cache_dir=str(tmp_path))
    assert read.features == FEATURES


def test_a_missing_shard_is_an_error(tmp_path):
    dataset("a", "b").save_to_disk(tmp_path / "in", num_shards=2)
    state = json.loads((tmp_path / "in/state.json").read_text())
    (tmp_path / "in" / state["_data_files"][1]["filename"]).unlink()
    with pytest.raises(DataError, match=r"00001-of-00002\.arrow is missing"):
        open_corpus(tmp_path / "in")
