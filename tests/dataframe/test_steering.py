"""keep, id_column, group_by, removed and language_column."""

import datetime
import json
import random
import re

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import daskdedup
import daskdedup.dataframe as dedup
from daskdedup.errors import DataError, OptionError
from support.files import put
from support.jobs import corpus, load, presets, save, table_of

pytestmark = pytest.mark.usefixtures("small_tasks")

TEXT = "The ferry leaves the harbour at dawn and returns with the evening tide."


def read(table, tmp_path, files=1):
    return dedup.read_parquet(save(table, tmp_path / f"in-{files}", files))


@pytest.mark.parametrize("method", ["minhash", "exact"])
def test_the_highest_score_stays_and_the_others_name_it(tmp_path, scheduler, method):
    table = table_of([TEXT, TEXT, TEXT, "other"], score=[1, 9, 5, 0], name=list("abcd"))
    options = {"keep": "max:score", "id_column": "name", "mark": True}
    dedup.write(getattr(dedup, method)(read(table, tmp_path, 3), **options), tmp_path / "out")
    marked = load(tmp_path / "out")
    assert marked[f"{method}_keep"].to_pylist() == [False, True, False, True]
    assert marked[f"{method}_survivor"].to_pylist() == ["b", "b", "b", "d"]


@pytest.mark.parametrize(
    ("scores", "highest", "lowest"),
    [
        ([None, 2, 3, 2, 3], 2, 1),
        ([float("nan"), None, -1.5, float("-inf"), -1.5], 2, 3),
        ([None, float("nan"), None, None, None], 0, 0),
        (["2024-02-01", None, "2023-12-31", "2024-10-01", "2024-03-01"], 3, 2),
        ([datetime.date(2020, 1, day) for day in (5, 9, 1, 9, 1)], 1, 2),
        (pa.array([2**63 + 1, 2**63 + 2, 2**63, None, 2**63], pa.uint64()), 1, 2),
        (pa.array(list("cabca")).dictionary_encode(), 0, 1),
    ],
)
def test_ties_go_to_the_earlier_document_and_nulls_lose(tmp_path, scores, highest, lowest):
    docs = read(table_of([TEXT] * 5, score=scores), tmp_path, 3)
    assert dedup.exact(docs, keep="max:score")["id"].compute().tolist() == [highest]
    assert dedup.exact(docs, keep="min:score")["id"].compute().tolist() == [lowest]


@pytest.mark.parametrize("keep", [None, "first", "longest", "min:meta.score"])
def test_each_rule_picks_the_best_of_datatroves_clusters(tmp_path, scheduler, keep):
    texts, rng = corpus(), random.Random(1)
    scores = [rng.randrange(3) for _ in texts]
    index = daskdedup.MinHashDedup(num_buckets=6, hashes_per_bucket=2)
    index.add(pa.array(texts))
    rank = {"first": lambda i: 0, "longest": lambda i: -len(texts[i])}.get(keep, scores.__getitem__)
    expected = list(range(len(texts)))
    for members in index.clusters():
        for member in members:
            expected[member] = min(sorted(members), key=rank) if keep else members[0]

    docs = read(table_of(texts, meta=[{"score": score} for score in scores]), tmp_path, 7)
    marked = presets.minhash(docs, index.config, keep=keep, id_column="id", mark=True).compute()
    assert marked["minhash_survivor"].tolist() == expected
    assert marked["minhash_keep"].tolist() == [i == best for i, best in enumerate(expected)]
    assert marked["minhash_cluster_id"].tolist() == index.cluster_ids()


def test_a_match_with_an_index_beats_the_rule_and_has_no_survivor(tmp_path):
    dedup.write_index(read(table_of([TEXT]), tmp_path), tmp_path / "index", "exact")
    docs = read(table_of([TEXT, "new", TEXT, "new"]), tmp_path, 2)
    options = {"index": tmp_path / "index", "keep": "max:id", "id_column": "id", "mark": True}
    dedup.write(dedup.exact(docs, **options), tmp_path / "out")
    assert load(tmp_path / "out")["exact_survivor"].to_pylist() == [None, 3, None, 3]
    assert load(tmp_path / "out")["exact_keep"].to_pylist() == [False, False, False, True]


def test_ids_may_be_python_objects():
    frame = pd.DataFrame(
        {"text": ["a", "b", "a", "b"], "id": pd.Categorical([None, None, "y", "z"])}
    )
    docs = dedup.exact(
        dd.from_pandas(frame, npartitions=2), keep="max:id", id_column="id", mark=True
    )
    assert docs["exact_survivor"].compute().tolist() == ["y", "z", "y", "z"]


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (dedup.minhash, {"num_buckets": 6, "hashes_per_bucket": 2}),
        (dedup.exact, {}),
        (dedup.sentences, {"min_doc_words": 5}),
        (dedup.lines, {"frequency_threshold": 2}),
    ],
)
def test_groups_give_the_result_of_one_run_each(tmp_path, scheduler, method, options):
    crawls = random.Random(2).choices(["", "2024", None], k=len(corpus()))
    table = table_of(corpus(), crawl=crawls)
    dedup.write(method(read(table, tmp_path, 5), group_by="crawl", **options), tmp_path / "out")
    for number, crawl in enumerate(["", "2024", None]):
        group = table.filter([each == crawl for each in crawls])
        alone = method(read(group, tmp_path / str(number)), **options)
        dedup.write(alone, tmp_path / "alone" / str(number))
    assert load(tmp_path / "out") == load(tmp_path / "alone").sort_by("id") != table


def test_cluster_ids_are_unique_across_groups(tmp_path):
    docs = read(table_of([TEXT] * 4, crawl=[1, 2, 1, 2]), tmp_path)
    marked = dedup.minhash(docs, group_by="crawl", mark=True).compute()
    assert marked["minhash_cluster_id"].tolist() == [0, 1, 0, 1]


def test_removed_rows_are_written_as_they_were_read(tmp_path, scheduler):
    table = table_of(corpus())
    docs = dedup.minhash(dedup.sentences(read(table, tmp_path, 4), min_doc_words=5))
    summary = dedup.write(docs, tmp_path / "out", removed=tmp_path / "removed")
    kept = pc.is_in(table["id"], load(tmp_path / "out")["id"])
    assert load(tmp_path / "removed") == table.filter(pc.invert(kept))
    assert all(step["documents_removed"] for step in summary["steps"])


def test_each_row_is_tokenized_in_its_own_language(tmp_path, scheduler):
    text = "i cannot say dont"  # six English words, but four German ones: too short to compare
    table = table_of([text] * 6, language=["de", "en", "de", "eng_Latn", None, "??"])
    docs = presets.minhash(read(table, tmp_path, 2), language_column="language", language="deu")
    assert docs["id"].compute().tolist() == [0, 1, 2, 4, 5]


def test_unusable_labels_are_named(tmp_path):
    docs = read(table_of([TEXT] * 3, language=["en", "klingon", None]), tmp_path)
    with pytest.raises(DataError, match="klingon"):
        dedup.minhash(docs, language_column="language").compute()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "best"}, "keep must be"),
        ({"keep": "max:"}, "keep must be"),
        ({"keep": "max:scor"}, "Did you mean 'score'"),
        ({"keep": "max:tags"}, "single values"),
        ({"group_by": "score", "index": "somewhere"}, "either group_by or index"),
        ({"index_only": True}, "Give one with index"),
        ({"threshold": 0.8, "num_buckets": 4, "verify": False}, "only one of the two"),
    ],
)
def test_options_that_cannot_work_are_refused(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        dedup.minhash(read(table_of([TEXT], score=[1], tags=[["a"]]), tmp_path), **options)


def test_removed_is_refused_where_it_would_miss_rows(tmp_path):
    docs = read(table_of([TEXT]), tmp_path)
    for frame in dedup.exact(docs, mark=True), dedup.lines(dedup.exact(docs).assign(extra=1)):
        with pytest.raises(OptionError, match="removed needs"):
            dedup.write(frame, tmp_path / "out", removed=tmp_path / "removed")


@pytest.mark.parametrize(
    "values",
    [
        [0.0, float("nan"), -0.0, None],
        pa.array([b"\xff" * 16, None, b"\xff" * 16, None], pa.uuid()),
    ],
    ids=["floats", "uuids"],
)
def test_equal_values_form_one_group_and_tie(tmp_path, values):
    docs = read(table_of([TEXT] * 4, value=values), tmp_path, 2)
    assert dedup.exact(docs, group_by="value")["id"].compute().tolist() == [0, 1]
    assert dedup.exact(docs, keep="min:value")["id"].compute().tolist() == [0]


def test_ordered_categories_are_not_ranked_by_their_spelling():
    grades = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    docs = dd.from_pandas(pd.DataFrame({"text": [TEXT] * 2, "grade": grades}), npartitions=1)
    with pytest.raises(DataError, match="order of categories"):
        dedup.exact(docs, keep="max:grade")


def test_python_tokenizers_work_wherever_the_job_runs(tmp_path, scheduler):
    class Letters:
        def word_tokenize(self, text):
            return list(text)

        def sent_tokenize(self, text):
            return text.split("|")

        def span_tokenize(self, text):
            return [match.span() for match in re.finditer(r"[^|]+", text)]

    docs = read(table_of(["abcdef", "ABCDEF", "a|b|c|d", "x|a|b|c", TEXT, TEXT]), tmp_path, 3)
    with pytest.warns(daskdedup.FallbackWarning) as warned:
        by_letters = dedup.minhash(docs, language=Letters())
        by_datatrove = dedup.minhash(docs, language="eng", python_tokenizer=True)
        cut = dedup.sentences(docs, language=Letters(), min_doc_words=0, min_num_sentences=0)
    assert len(warned) == 3
    assert by_letters["id"].compute().tolist() == [0, 2, 3, 4]
    assert by_datatrove["id"].compute().tolist() == [0, 1, 2, 3, 4]
    assert cut["text"].compute().tolist()[2:4] == ["a|b|c|d", "x"]


def best_of(scores, folder, keep):
    """The score that wins among copies of a text, each in a file of its own."""
    for i, score in enumerate(scores):
        put(folder / f"{i}.jsonl", json.dumps({"text": "a", "score": score}))
    return dedup.exact(dedup.read(folder), keep=keep)["score"].compute().item()


@pytest.mark.parametrize(
    ("scores", "highest", "lowest"),
    [
        (["4.5", "12.25", "N/A", "+7"], "12.25", "4.5"),
        ([str(2**62), str(2**62 + 1), "9"], str(2**62 + 1), "9"),
        (["2024-01-31T08:00Z", "2024-01-31T09:00+02:00"], "2024-01-31T08:00Z", None),
        (["CC-2024-10", "CC-2023-50", "9"], "CC-2024-10", "9"),
        (["2024-01-31", "2025", "2024-13-45"], "2025", "2024-01-31"),
    ],
)
def test_strings_that_all_spell_numbers_or_dates_are_compared_as_those(
    tmp_path, small_tasks, scores, highest, lowest
):
    assert best_of(scores, tmp_path, "max:score") == highest
    assert best_of(scores, tmp_path, "min:score") == (lowest or scores[1])


@pytest.mark.parametrize("scores", [["4.5", "12.25", "high"], ["4", "12", "4,5"]])
def test_a_word_among_numbers_is_refused(tmp_path, small_tasks, scores):
    with pytest.raises(DataError, match=rf"2\.jsonl: keep's column 'score' .* '{scores[2]}'"):
        best_of(scores, tmp_path, "max:score")
