"""Matching against another corpus, or against an index that can check and name its matches."""

import random
from pathlib import Path

import dask.dataframe as dd
import pytest

import daskdedup.dataframe as dedup
from daskdedup import DataError, OptionError
from support.checked_twin import similarity
from support.jobs import corpus, load, save, table_of
from support.sizes import shuffle_sizes

pytestmark = pytest.mark.usefixtures("small_tasks")

TEXTS = [text for text in corpus() if text]
OLD, NEW = TEXTS[:120], TEXTS[120:]
OPTIONS = {"exact": {}, "sentences": {"min_doc_words": 5}, "minhash": {}}


def story(seed, count=100):
    return " ".join(f"w{word}" for word in random.Random(seed).sample(range(10**5), count))


@pytest.mark.parametrize("method", ["exact", "sentences"])
def test_against_gives_what_the_other_corpus_in_front_would(tmp_path, scheduler, method):
    (
        save(table_of(OLD), tmp_path / "old", 2),
        save(table_of(NEW, new=[True] * len(NEW)), tmp_path / "new", 3),
    )
    apply = getattr(dedup, method)
    both = apply(dedup.read([tmp_path / "old", tmp_path / "new"]), **OPTIONS[method]).compute()
    result = apply(
        dedup.read(tmp_path / "new"), against=tmp_path / "old", **OPTIONS[method]
    ).compute()
    assert result["text"].tolist() == both.dropna(subset="new")["text"].tolist()
    assert len(result) < len(apply(dedup.read(tmp_path / "new"), **OPTIONS[method]))


@pytest.mark.parametrize("source", ["--against old", "--index index"])
@pytest.mark.parametrize("ids", ["", "--id-column id"])
def test_each_leak_is_checked_and_its_match_is_named(run, source, ids):
    save(table_of(OLD), "old"), save(table_of(NEW), "new", 3)
    dedup.write_index(dedup.read("old"), "index", id_column="id" if ids else None)
    only = source.split()[0] + "-only"
    status, printed = run(
        f"minhash new {source} {only} --keep longest --removed leaks --explain {ids}"
    )
    leaks = load("leaks").to_pylist()
    for row in leaks:
        file, _, old = row["dedup_match"].rpartition(":")
        assert file == ("" if ids else str(Path("old/0000.parquet").absolute()))
        true = similarity(row["text"], OLD[int(old)])
        assert 0.7 <= row["dedup_similarity"] == pytest.approx(true, abs=0.01 * ("index" in source))
    close = [
        i
        for i, text in enumerate(NEW)
        if any(similarity(text, old) > 0.8 for old in OLD if old[-20:] in text or text[-20:] in old)
    ]
    assert len(close) > 20 and set(close) <= {row["id"] for row in leaks}
    assert (status, f"{len(leaks)}  documents removed for a match with" in printed) == (0, True)


@pytest.mark.parametrize("method", OPTIONS)
def test_a_mark_names_a_survivor_in_an_index_or_another_corpus(tmp_path, method):
    text = " ".join(f"{story(seed, 20).capitalize()}." for seed in range(4))
    old = dedup.read(save(table_of(["other", text]), tmp_path / "old", 2))
    new = dedup.read(save(table_of([text, "new", "x", "y"]), tmp_path / "new"))
    for number in range(2):
        part = old.partitions[number]
        dedup.write_index(part, tmp_path / f"index-{number}", method, id_column="id")
    for other in {"index": sorted(tmp_path.glob("index-*"))}, {"against": old}:
        job = getattr(dedup, method)(new, id_column="id", **other)
        dedup.write(job, removed=tmp_path / "gone", explain=True, overwrite=True)
        assert load(tmp_path / "gone")["dedup_match"].to_pylist() == ["1"]
        if method != "sentences":
            marked = getattr(dedup, method)(new, id_column="id", mark=True, **other).compute()
            assert marked[f"{method}_survivor"].tolist() == [1, 1, 2, 3]


@pytest.mark.parametrize("mark", [False, True])
def test_no_document_goes_for_one_that_an_earlier_month_removed(tmp_path, mark):
    a, b, c = (" ".join(story(0).split()[start : start + 70]) for start in (0, 8, 16))
    january = dedup.minhash(dedup.read(save(table_of([a, b]), tmp_path / "jan")), mark=mark)
    dedup.write(january, save_index=tmp_path / "index")
    february = dedup.read(save(table_of([b, c]), tmp_path / "feb"))
    assert dedup.minhash(february, index=tmp_path / "index")["text"].compute().tolist() == [c]


@pytest.mark.parametrize("threshold", [0.5, 0.7])
def test_an_index_takes_at_most_1250_bytes_a_document(tmp_path, threshold):
    docs = dedup.read(save(table_of([story(seed, 2000) for seed in range(500)]), tmp_path / "in"))
    dedup.write_index(docs, tmp_path / "index", threshold=threshold)
    size = sum(path.stat().st_size for path in (tmp_path / "index").rglob("*.*"))
    assert 800 < size / 500 <= 1250


@pytest.mark.parametrize("method", OPTIONS)
def test_a_month_against_its_own_index_stops_before_it_writes(run, method):
    run(f"{method} in -o out --save-index index")
    before = load("out")
    save(table_of([story(1)]), "more")
    for inputs, other in (
        ("in more", "--index index"),
        ("out", "--index index"),
        ("out", "--against in"),
    ):
        status, printed = run(
            f"{method} {inputs} -o {'again' if inputs == 'out' else 'out'} --overwrite {other}"
        )
        assert (status, "--expect-overlap" in printed) == (1, True), printed
    assert (load("out"), Path("again").exists()) == (before, False)
    assert run(f"{method} in -o again -q --index index --expect-overlap") == (0, "")


def test_the_other_corpus_may_have_its_own_column_groups_and_format(run):
    Path("test.jsonl").write_text(
        '{"question": "a", "lang": "x"}\n{"question": "b", "lang": "y"}\n'
    )
    save(table_of(["a", "b", "c", "c"], lang=["x"] * 4), "train")
    line = "exact train -o out --against test.jsonl --group-by lang --id-column id"
    assert "'question'" in run(line)[1]
    assert run(f"{line} --against-column question --against-only -q") == (0, "")
    assert load("out")["text"].to_pylist() == ["b", "c", "c"]


def test_the_other_corpus_is_never_written(run):
    save(table_of(["a"]), "test")
    status, printed = run("exact in -o test --overwrite --against test")
    assert (status, "test" in printed, load("test")) == (1, True, table_of(["a"]))


def test_a_key_that_both_corpora_hold_very_often_streams():
    old, new = (
        dd.from_pandas(table_of(texts * 600).to_pandas(), 3) for texts in (["a", "b"], ["b", "c"])
    )
    for method in dedup.exact, dedup.minhash:
        with shuffle_sizes(block_bytes=2**12):
            assert method(new, against=old)["id"].compute().tolist() == [1]


def test_options_for_another_corpus_need_one(tmp_path):
    docs = dedup.read(save(table_of(["a"]), tmp_path / "in"))
    with pytest.raises(OptionError, match="Name one with against"):
        dedup.exact(docs, against_only=True)
    with pytest.raises(DataError, match="Set against_column"):
        dedup.exact(docs, against=tmp_path / "in", against_column="body")
