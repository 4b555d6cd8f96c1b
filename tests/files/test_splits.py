"""Shards never mix the splits or the configurations of a dataset."""

import json

import datasets
import pytest
import yaml

import daskdedup.dataframe as dedup
from daskdedup import DataError
from daskdedup.files.read.cards import Card
from daskdedup.files.storage.file import File
from daskdedup.files.storage.location import locate
from support.files import names_in, put


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


def sharded(folder, names, card=None):
    for name in names:
        rows = ({"text": f"{name} {i}", "file": name} for i in range(3))
        put(folder / "in" / name, "".join(json.dumps(row) + "\n" for row in rows))
    if card:
        put(folder / "in/README.md", f"---\n{card}\n---\n# A dataset\n")
    dedup.Job(folder / "in", ["exact"], output=folder / "out", shard_size=4).run()
    return folder / "out"


def splits_in(folder):
    loaded = datasets.load_dataset(str(folder), streaming=True)
    return {split: sorted(row["text"] for row in rows) for split, rows in loaded.items()}


def files_in_each_shard(folder):
    shards = (path.read_text().splitlines() for path in folder.rglob("*.jsonl"))
    return [{json.loads(line)["file"] for line in lines} for lines in shards]


@pytest.mark.parametrize(
    "names",
    [
        [f"data/{s}-0000{i}-of-00002.jsonl" for s in ("train", "test") for i in (0, 1)],
        [f"data/{s}-00000-of-00001-9f3a.jsonl" for s in ("train_sft", "train_gen", "unsupervised")],
        ["train/a.jsonl", "train/deep/b.jsonl", "dev/a.jsonl", "x/test_2/train.jsonl"],
        ["my_train1.jsonl", "my_train2.jsonl", "val.jsonl", "c4-eval.00001.jsonl", "notes.jsonl"],
        ["data/train.jsonl", "other/test.jsonl", "train-test.jsonl"],
        ["test-a.jsonl", "test-b.jsonl"],
        ["train/lang=en/a.jsonl", "train/lang=de/a.jsonl", "test/lang=en/a.jsonl"],
        ["latest.jsonl", "trains/devices.jsonl"],
    ],
    ids=lambda names: names[0],
)
def test_load_dataset_finds_the_same_splits_in_the_shards(tmp_path, names):
    assert splits_in(sharded(tmp_path, names)) == splits_in(tmp_path / "in")


@pytest.mark.parametrize(
    "files",
    [
        "[{split: easy, path: [a.jsonl, b.jsonl]}, {split: train, path: test.jsonl}]",
        "[{split: easy, path: '[ab].jsonl'}, {split: train, path: ./test.*}]",
    ],
)
def test_a_card_overrules_the_names(tmp_path, files):
    card = f"configs:\n- config_name: default\n  data_files: {files}"
    splits = splits_in(sharded(tmp_path, ["a.jsonl", "b.jsonl", "test.jsonl"], card))
    assert splits == splits_in(tmp_path / "in")
    assert set(splits) == {"easy", "train"}


def test_configurations_stay_apart(tmp_path):
    card = """configs:
- {config_name: ../a, data_files: a.jsonl}
- {config_name: b, data_files: b.jsonl}
- {config_name: de, data_dir: de}
- {config_name: en, data_dir: en}"""
    names = ["a.jsonl", "b.jsonl", "de/x.jsonl", "en/x.jsonl", "en/test.jsonl"]
    shards = files_in_each_shard(sharded(tmp_path, names, card))
    assert sorted(map(sorted, shards)) == [[name] for name in sorted(names)]


def test_a_corpus_that_is_all_train_gets_plain_shards(tmp_path):
    output = sharded(tmp_path, ["en/c4-train.1.jsonl", "de/c4-train.2.jsonl"])
    assert names_in(output) == ["part-00000.jsonl", "part-00001.jsonl"]


def test_a_card_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(DataError, match=r"README\.md has `configs` that cannot be read"):
        sharded(tmp_path, ["a.jsonl"], "configs:\n- data_files: [")


def test_a_card_is_read_without_libyaml(tmp_path, monkeypatch):
    monkeypatch.delattr(yaml, "CSafeLoader")
    monkeypatch.setattr(yaml, "__with_libyaml__", False)
    (tmp_path / "README.md").write_text("---\nlicense: mit\n---\n")
    location = locate(tmp_path / "README.md")
    card = Card.read(File.of(location, location.fs.info(location.path)))
    assert card.metadata == {"license": "mit"}
