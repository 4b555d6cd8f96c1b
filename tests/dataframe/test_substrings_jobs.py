"""`substrings` in whole jobs: the rule's result, however the job is split and wherever it runs."""

import json
import random

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import daskdedup.dataframe as dedup
from daskdedup.engine.shuffle.scratch import Scratch
from daskdedup.errors import DataError, OptionError
from daskdedup.files.read.partitions import FilePartition
from support import reports
from support.jobs import corpus, load, save, table_of
from support.sizes import no_cache, shuffle_sizes
from support.substrings_twin import by_brute_force, cut

pytestmark = pytest.mark.usefixtures("small_tasks")

MARKS = ["substrings_text", "substrings_removed", "substrings_keep"]


def words(seed, count):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefghijklmnop", k=5)) for _ in range(count))


def expected(texts, size, **options):
    masks = by_brute_force(texts, size, **options)
    return [cut(*each, size) for each in zip(texts, masks, strict=True)]


def kept(texts, size, **options):
    return [text for text, _, keep in expected(texts, size, **options) if keep]


def written(tmp_path, texts, files=3, columns=None, **options):
    docs = dedup.read_parquet(save(table_of(texts, **columns or {}), tmp_path / "in", files))
    summary = dedup.write(dedup.substrings(docs, **options), tmp_path / "out")
    return load(tmp_path / "out"), summary["steps"][0]


@pytest.mark.parametrize(("files", "all_copies"), [(1, False), (5, True), (20, False)])
def test_the_marks_are_the_rules(tmp_path, scheduler, files, all_copies):
    options = {"min_bytes": 60, "all_copies": all_copies, "mark": True}
    table, step = written(tmp_path, corpus(), files, **options)
    rows = expected(corpus(), 60, all_copies=all_copies)
    assert list(zip(*(table[name].to_pylist() for name in MARKS), strict=True)) == rows
    assert table["text"].to_pylist() == list(corpus())
    assert step["documents_edited"] == sum(removed > 0 for _, removed, _ in rows)
    assert step["bytes_in"] - step["bytes_kept"] >= sum(removed for _, removed, _ in rows) > 0


def test_groups_are_compared_apart(tmp_path):
    groups = [["a", "b", None][number % 3] for number in range(len(corpus()))]
    table, _ = written(tmp_path, corpus(), columns={"site": groups}, group_by="site", min_bytes=60)
    assert table["text"].to_pylist() == kept(corpus(), 60, groups=groups) != kept(corpus(), 60)


@pytest.mark.parametrize("texts", [[], [None], ["short", "short"], [words(0, 200)] * 2])
def test_a_job_may_have_no_keys_or_no_questions(tmp_path, texts):
    assert written(tmp_path, texts)[0]["text"].to_pylist() == kept(texts, 500)


def test_a_lazy_frame_of_many_partitions():
    frame = dd.from_pandas(pd.DataFrame({"text": corpus()}).dropna(), npartitions=20)
    texts = [text for text in corpus() if text is not None]
    assert dedup.substrings(frame, min_bytes=60).compute()["text"].tolist() == kept(texts, 60)


def test_a_passage_with_more_copies_than_a_block_holds(tmp_path):
    texts = [f"{words(i % 200, 9)} {words('all', 40)} {words(-i, 9)}" for i in range(400)]
    with shuffle_sizes(block_bytes=2**12, page_bytes=2**8):
        table, _ = written(tmp_path, texts, min_bytes=100)
    assert table["text"].to_pylist() == kept(texts, 100)


def test_the_command_and_a_step_of_run(run, tmp_path):
    status, printed = run("substrings in -o out --min-bytes 60 --no-whole-words --summary s.json")
    masks = by_brute_force(corpus(), 60)
    rows = [cut(*each, 60, whole_words=False) for each in zip(corpus(), masks, strict=True)]
    assert (status, "passages removed" in printed) == (0, True)
    assert load("out")["text"].to_pylist() == [text for text, _, keep in rows if keep]
    assert json.loads((tmp_path / "s.json").read_text())["documents_out"] == len(load("out"))

    steps = "--step 'substrings --min-bytes 200' --step 'substrings --min-bytes 60'"
    assert run(f"run in -o both {steps}")[0] == 0
    assert load("both")["text"].to_pylist() == kept(kept(corpus(), 200), 60)


def test_a_dropped_document_names_its_match(tmp_path):
    table = table_of([words(0, 100), words(1, 200), words(1, 150)], url=["a", "b", "c"])
    docs = dedup.substrings(dedup.read_parquet(save(table, tmp_path / "in", 3)), id_column="url")
    dedup.write(docs, removed=tmp_path / "removed", explain=True)
    removed = load(tmp_path / "removed").to_pylist()
    assert [(row["url"], row["dedup_match"]) for row in removed] == [("c", "b")]


@pytest.mark.parametrize(("only", "files"), [(False, 2), (True, 20)])
def test_another_corpus_comes_first(tmp_path, scheduler, only, files):
    texts, others = corpus()[:200], corpus()[200:]
    save(table_of(others).rename_columns(["id", "body"]), tmp_path / "other", files)
    options = {"against": tmp_path / "other", "against_column": "body", "against_only": only}
    table, _ = written(tmp_path, texts, min_bytes=60, **options)
    rule = kept(texts, 60, references=others, only=only)
    assert table["text"].to_pylist() == rule != kept(texts, 60)


def test_a_passage_of_another_corpus_with_more_copies_than_a_block_holds(tmp_path):
    texts = [f"{words(i % 99, 30)} {words('all', 40)} {words(-i, 9)}" for i in range(300)]
    others = [f"- {words('all', 40)} -", words(5, 25)]
    frame = dd.from_pandas(pd.DataFrame({"text": others}))
    with shuffle_sizes(block_bytes=2**12):
        table, _ = written(tmp_path, texts, min_bytes=100, against=frame, against_only=True)
    assert table["text"].to_pylist() == kept(texts, 100, references=others, only=True)


def test_a_match_in_another_corpus_is_named(run, tmp_path):
    save(table_of([words(0, 100), words(1, 200)], url=["x", "y"]), "other")
    save(table_of([" " * 900 + words(1, 150), words(2, 99)], url=["a", "b"]), "own")
    options = "--against other --against-only --id-column url --removed removed --explain"
    assert run(f"substrings own {options} --report report.html")[0] == 0
    [row] = load("removed").to_pylist()
    assert (row["url"], row["dedup_match"][-1]) == ("a", "y")


def test_a_corpus_against_itself_is_refused(tmp_path):
    texts = [words(seed, 100) for seed in range(100)]
    with pytest.raises(OptionError, match="matches 100% of this corpus"):
        written(tmp_path, texts, against=table_of(texts))
    assert not len(written(tmp_path, texts, against=tmp_path / "in", expect_overlap=True)[0])


def test_a_work_folder_serves_both_rounds(tmp_path, monkeypatch):
    docs = dedup.read_parquet(save(table_of(corpus()), tmp_path / "in", 3))
    reads, read = [], FilePartition.read
    monkeypatch.setattr(FilePartition, "read", lambda *given: reads.append(1) or read(*given))

    def work(name, **options):
        """The documents that did not have to be signed, and the passes over the corpus."""
        reads.clear()
        frame = dedup.substrings(docs, work_dir=tmp_path / "work", **options)
        with no_cache():
            [step] = dedup.write(frame, tmp_path / name)["steps"]
        expected = kept(corpus(), options.pop("min_bytes"), **options)
        assert load(tmp_path / name)["text"].to_pylist() == expected
        return step["documents_reused"], len(reads) / docs.npartitions

    assert work("longer", min_bytes=200)[0] == 0
    assert work("first", min_bytes=60) == (0, 3)
    assert work("all", min_bytes=60, all_copies=True)[0] == 300
    assert work("again", min_bytes=60) == (300, 1)


def test_text_that_changes_only_for_the_second_round_is_an_error(tmp_path):
    texts, calls = [f"{words(i, 30)} {words('all', 100)} {words(-i, 30)}" for i in (1, 2)], []

    def partition(_):
        calls.append(1)
        return pd.DataFrame({"text": texts[::-1] if len(calls) == 2 else texts})

    frame = dd.from_map(partition, [0], meta=pd.DataFrame({"text": texts})[:0])
    with pytest.raises(DataError, match="changed between two passes"):
        dedup.write(dedup.substrings(frame), tmp_path / "out")


@pytest.mark.parametrize("call", [2, 3])
def test_text_that_has_shrunk_by_a_later_pass_is_the_same_error(tmp_path, call):
    texts, calls = [f"{words(i, 30)} {words('all', 100)} {words(-i, 30)}" for i in (1, 2)], []

    def partition(_):
        calls.append(1)
        return pd.DataFrame({"text": ["a", "b"] if len(calls) == call else texts})

    frame = dd.from_map(partition, [0], meta=pd.DataFrame({"text": texts})[:0])
    with pytest.raises(DataError, match="changed between two passes"):
        dedup.write(dedup.substrings(frame), tmp_path / "out")


def test_scratch_stays_below_the_text_when_every_passage_has_new_neighbours(tmp_path, monkeypatch):
    pool, rng = [words(seed, 103) for seed in range(1000)], random.Random(0)
    texts = ["\n".join(rng.choices(pool, k=8)) for _ in range(400)]
    sizes, put = [], Scratch.put
    monkeypatch.setattr(
        Scratch, "put", lambda s, data, series: sizes.append(len(data)) or put(s, data, series)
    )
    with dask.config.set(scheduler="threads"):
        _, step = written(tmp_path, texts)
    assert step["bytes_kept"] < 0.4 * step["bytes_in"]
    assert 0 < np.sum(sizes) < step["bytes_in"]


@pytest.mark.parametrize("files", [1, 7])
def test_the_report_shows_the_most_repeated_passages(tmp_path, files):
    often, twice = f"<b>é語 {words('often', 90)}", words("twice", 200)
    texts = [f"{words(i % 7, 20)}{i % 7}\n{often}\n{i % 7}{words(-i, 20)}" for i in range(12)]
    texts += [f"{i}\n{twice}\n{i}" for i in range(2)]
    page = reports.report(tmp_path, texts, dedup.substrings, files)
    [passages] = reports.find(page, "passages")
    assert reports.texts(passages, "b") == ["12", "2"]
    assert [text[:400] for text in reports.texts(passages, "text")] == [often[:400], twice[:400]]
    edits = reports.find(page, "edit")
    assert edits
    assert all("bytes cut" in reports.words(each) and reports.find(each, "del") for each in edits)
