"""A Hugging Face dataset comes out as one, and its held-out splits lose no row to the others."""

import json

import datasets
import pytest
import yaml

import daskdedup as dedup
from support.files import names_in, put
from support.sizes import file_sizes

TEXTS = {
    "train": ["in all", "leaked", "train 1", "train 2", "train 1"],
    "validation": ["leaked", "in all", "validation 1"],
    "test": ["in all", "test 1"],
}
KEPT = {
    "train": ["train 1", "train 2"],
    "validation": ["leaked", "validation 1"],
    "test": ["in all", "test 1"],
}
LABEL = datasets.ClassLabel(names=["bad", "good"])
PROSE = "# Reviews\r\n\r\nTrès bien.\n"


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


def texts_of(loaded):
    return {split: list(rows["text"]) for split, rows in loaded.items()}


def published(folder, suffix="parquet"):
    """Two configurations as `push_to_hub` lays them out. `label` has another type in each."""
    card = {"configs": [], "dataset_info": []}
    for name, label, value in [("en", LABEL, 1), ("de", datasets.Value("string"), "gut")]:
        features = datasets.Features({"text": datasets.Value("string"), "label": label})
        features |= {f"only_{name}": datasets.Value("int64")}
        for split, texts in TEXTS.items():
            rows = [{"text": f"{name} {t}", "label": value, f"only_{name}": 1} for t in texts]
            data = datasets.Dataset.from_list(rows, features=datasets.Features(features))
            write = data.to_parquet if suffix == "parquet" else data.to_json
            write(put(folder / name / f"{split}-00000-of-00001.{suffix}", ""))
        files = [{"split": split, "path": f"{name}/{split}-*"} for split in TEXTS]
        counts = [{"name": s, "num_bytes": 9, "num_examples": len(t)} for s, t in TEXTS.items()]
        info = {"features": data.features._to_yaml_list(), "splits": counts, "dataset_size": 27}
        card["configs"].append({"config_name": name, "data_files": files})
        card["dataset_info"].append({"config_name": name, "download_size": 99, **info})
    head = "---\nlanguage:\n- no # Norsk\nsize_categories:\n- n<1K\n"
    put(folder / "README.md", f"{head}{yaml.dump(card)}license: mit\n---\n{PROSE}")
    return folder


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("parquet", {}),
        ("parquet", {"shard_size": 1}),
        ("jsonl", {"compression": "gzip", "count_column": "copies"}),
    ],
)
def test_each_configuration_opens_as_it_did(tmp_path, suffix, options):
    source, out = published(tmp_path / "in", suffix), tmp_path / "out"
    dedup.Job(source, "exact", output=out, removed=tmp_path / "gone", **options).run()
    for name in ("en", "de"):
        before, after = (datasets.load_dataset(str(each), name) for each in (source, out))
        assert texts_of(after) == {s: [f"{name} {t}" for t in texts] for s, texts in KEPT.items()}
        added = {"copies": datasets.Value("int64")} if "count_column" in options else {}
        assert list(after) == list(before)
        assert after["train"].features == before["train"].features | added
    assert list(datasets.load_dataset(str(tmp_path / "gone"), "en")) == ["train", "validation"]
    card = (out / "README.md").read_bytes().decode()
    assert card.startswith("---\nlanguage:\n- no # Norsk\n")
    assert card.endswith(f"license: mit\n---\n{PROSE}")
    assert not any(word in card for word in ("num_", "_size", "size_"))


def test_the_card_follows_a_new_format_and_new_columns(tmp_path):
    options = {"format": "jsonl", "rename": {"text": "body"}, "select": "body", "mark": True}
    for _ in range(2):  # the second run replaces the card too
        job = {"column": "body", "output": tmp_path / "out", "overwrite": True, **options}
        dedup.Job(published(tmp_path / "in"), "exact", **job).run()
    train = datasets.load_dataset(str(tmp_path / "out"), "de")["train"]
    assert train.column_names[:2] == ["body", "exact_keep"]
    assert list(train["exact_keep"]) == [False, False, True, True, False]


@pytest.mark.parametrize("options", [{}, {"shard_size": 1}, {"format": "parquet"}])
def test_a_card_names_the_new_files_and_only_what_has_rows(tmp_path, options):
    files = {"_a.csv": ["x", "y"], "b[1].csv": ["x"], "c.csv": ["y"], "d/e.csv": ["z"]}
    for name, texts in files.items():
        put(tmp_path / "in/set" / name, "n;text\n" + "".join(f"1;{t}\n" for t in texts))
    configs = """
- config_name: main
  sep: ;
  data_files: [{split: train, path: 'b[[]1].csv'}, {split: test_hard, path: c.csv}]
- {config_name: more, sep: ;, data_dir: d}
- {config_name: copy, sep: ;, data_files: [{split: train, path: f.csv}]}"""
    put(tmp_path / "in/set/f.csv", "n;text\n1;y\n")
    put(tmp_path / "in/set/README.md", f"---\nconfigs:{configs}\n---\n")
    dedup.Job(tmp_path / "in", "exact", output=tmp_path / "out", **options).run()
    out = str(tmp_path / "out/set")
    assert datasets.get_dataset_config_names(out) == ["main", "more"]
    assert texts_of(datasets.load_dataset(out, "main")) == {"train": ["x"], "test_hard": ["y"]}
    assert texts_of(datasets.load_dataset(out, "more")) == {"train": ["z"]}


def test_a_file_that_is_written_in_parts_stays_in_its_split(tmp_path):
    texts = [f"text {i}" for i in range(12)]
    put(tmp_path / "in/a.jsonl", "".join(json.dumps({"text": t}) + "\n" for t in texts))
    put(tmp_path / "in/README.md", "---\nconfigs:\n- {config_name: x, data_files: a.jsonl}\n---\n")
    with file_sizes(span_bytes=50, partition_bytes=50):
        dedup.write(dedup.exact(dedup.read(tmp_path / "in")), tmp_path / "out")
    assert len(names_in(tmp_path / "out")) > 3
    assert texts_of(datasets.load_dataset(str(tmp_path / "out"), "x")) == {"train": texts}


def test_a_card_without_configurations_loses_only_its_counts(tmp_path):
    put(tmp_path / "in/train.jsonl", '{"text": "a"}\n' * 2)
    counts = "dataset_info:\n  splits:\n  - {name: train, num_bytes: 9, num_examples: 2}\n"
    put(tmp_path / "in/README.md", f"---\nlicense: mit\n{counts}---\n{PROSE}")
    dedup.Job(tmp_path / "in", "exact", output=tmp_path / "out").run()
    assert (tmp_path / "out/README.md").read_bytes() == f"---\nlicense: mit\n---\n{PROSE}".encode()
    assert texts_of(datasets.load_dataset(str(tmp_path / "out"))) == {"train": ["a"]}


@pytest.mark.parametrize("options", [{}, {"shard_size": 1}])
def test_a_saved_dataset_keeps_its_splits_and_its_overlap_is_counted(tmp_path, options):
    splits = {name: datasets.Dataset.from_dict({"text": texts}) for name, texts in TEXTS.items()}
    splits["extra"] = datasets.Dataset.from_dict({"text": ["test 1", "extra 1"]})
    datasets.DatasetDict(splits).save_to_disk(tmp_path / "in")
    summary = dedup.Job(tmp_path / "in", "exact", output=tmp_path / "out", **options).run()
    assert texts_of(datasets.load_from_disk(tmp_path / "out")) == KEPT | {"extra": ["extra 1"]}
    counts = summary["steps"][0]["removed_by_split"]
    assert {(each["split"], each["match"]): each["documents"] for each in counts} == {
        ("extra", "test"): 1,
        ("train", "test"): 1,
        ("train", "train"): 1,
        ("train", "validation"): 1,
        ("validation", "test"): 1,
    }
    assert "1  of the split train for a match in validation" in repr(summary)


def test_the_overlap_names_the_configurations(tmp_path):
    counts = dedup.Job(published(tmp_path), "exact").run()["steps"][0]["removed_by_split"]
    assert {"split": "de/train", "match": "de/validation", "documents": 1} in counts


def test_the_order_of_inputs_wins_and_source_files_have_no_splits(tmp_path):
    train, dev = (put(tmp_path / f"in/{name}.csv", "text\na\n") for name in ("a_train", "dev"))
    for name, inputs, kept in [("folder", train.parent, dev), ("named", [train, dev], train)]:
        dedup.Job(inputs, "exact", output=tmp_path / name).run()
        assert names_in(tmp_path / name) == [kept.name]
    for name in ("src/a.py", "test/a.py"):
        put(tmp_path / "code" / name, "pass")
    dedup.Job(f"{tmp_path}/code/**/*.py", "exact", output=tmp_path / "out").run()
    assert names_in(tmp_path / "out") == ["src/a.py"]
