"""`minhash` leaves no near-copy behind, and `mark` decides as a run without it."""

import random
from itertools import combinations

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import daskdedup as dedup
from support.checked_twin import shingles
from support.jobs import load, save, table_of
from support.revisions import chain, edit_history, page, variants
from support.sizes import shuffle_sizes

pytestmark = pytest.mark.usefixtures("small_tasks")


def marked(texts, partitions=1, **options):
    frame = dd.from_pandas(pd.DataFrame({"id": range(len(texts)), "text": texts}), partitions)
    return dedup.minhash(frame, mark=True, id_column="id", **options).compute(scheduler="sync")


def jaccard(a, b):
    return len(a & b) / len(a | b)


def shuffled_chain(count):
    return random.Random(0).sample(chain(count), count)


@pytest.mark.parametrize("keep", [None, "longest"])
@pytest.mark.parametrize("make", [variants, edit_history, chain, shuffled_chain])
def test_no_two_documents_that_stay_are_alike(make, keep):
    texts = make(400)
    rows, sets = marked(texts, 3, keep=keep), list(map(shingles, texts))
    stay = rows["id"][rows["minhash_keep"]].tolist()
    assert all(jaccard(sets[a], sets[b]) < 0.75 for a, b in combinations(stay, 2))
    for row in rows[~rows["minhash_keep"]].itertuples():
        assert row.minhash_survivor in stay
        assert row.minhash_similarity == jaccard(sets[row.id], sets[row.minhash_survivor]) >= 0.7


def test_a_component_is_decided_alike_in_any_partitions_and_blocks(scheduler, tmp_path):
    texts = [*edit_history(150), *chain(150), *chain(150)[::7], "alone in the world, and proud"]
    random.Random(1).shuffle(texts)
    with shuffle_sizes(block_bytes=2**13, page_bytes=2**9):
        frame = dedup.read(save(table_of(texts), tmp_path / "in", 7))
        dedup.write(dedup.minhash(frame, mark=True, id_column="id"), tmp_path / "out")
    names = [f"minhash_{name}" for name in ("survivor", "cluster_id", "similarity", "component")]
    assert (
        load(tmp_path / "out").select(names).to_pylist()
        == pa.table(marked(texts)[names]).to_pylist()
    )


def test_a_component_has_the_row_of_its_first_document():
    texts = [page(9), *chain(60), page(8), page(9)]
    rows = marked(texts, 4)
    assert rows["minhash_component"].tolist() == [0, *[1] * 60, 61, 0]
    assert rows["minhash_keep"][1:61].sum() > 2


def test_a_match_with_a_reference_holds_when_its_component_is_decided_again():
    texts = [*chain(120), chain(120)[60]]
    rows = marked(texts, 2, against=pa.table({"text": [texts[60]]}))
    stay = [shingles(texts[row]) for row in rows["id"][rows["minhash_keep"]]]
    assert len(stay) > 2
    assert all(jaccard(a, b) < 0.75 for a, b in combinations([*stay, shingles(texts[60])], 2))


PASSAGE = f"{page(1, 40)}."
TEXTS = [
    *(f"Menu\n{PASSAGE}\n\n{page(2, 300)}{tail}" for tail in ("", " and more.", "")),
    *(f"Menu\n{page(seed, 60)}.\n\n{PASSAGE}" for seed in (3, 4, 4)),
    "Menu",
    None,
]
STEPS = [
    {"method": "exact"},
    {"method": "minhash", "keep": "longest"},
    {"method": "lines", "frequency_threshold": 1, "drop_empty": True},
    {"method": "substrings", "min_bytes": 100},
]


@settings(max_examples=15)
@given(steps=st.permutations(STEPS), marks=st.lists(st.booleans(), min_size=4, max_size=4))
def test_filtering_the_marks_gives_the_run_without_mark(tmp_path_factory, steps, marks):
    folder = tmp_path_factory.mktemp("marks")
    source = save(table_of(TEXTS), folder / "in", 2)
    plain = dedup.Job(source, steps, output=folder / "plain").run()
    marking = [step | {"mark": mark} for step, mark in zip(steps, marks, strict=True)]
    summary = dedup.Job(source, marking, output=folder / "marked").run()
    cutting = [each for each in marking if each["method"] in ("lines", "substrings")][-1]
    column = f"{cutting['method']}_text" if cutting["mark"] else "text"
    rows = load(folder / "marked").to_pylist()
    stay = [row for row in rows if all(row[name] for name in row if name.endswith("_keep"))]
    expected = [(row["id"], row["text"]) for row in load(folder / "plain").to_pylist()]
    assert [(row["id"], row[column]) for row in stay] == expected
    removed = [[step["documents_removed"] for step in each["steps"]] for each in (plain, summary)]
    assert removed[0] == removed[1]
    gone = sum(count for count, mark in zip(removed[0], marks, strict=True) if not mark)
    assert len(rows) == len(TEXTS) - gone


def test_the_summary_counts_the_survivors_that_later_steps_remove_or_cut():
    texts = [page(1), page(2), f"{page(2)} end", f"{page(1)}\n\n{page(3, 2000)}"]
    table = pa.table({"text": [*texts, f"{texts[3]} end"], "url": list("uuvwx")})
    steps = ["minhash", {"method": "exact", "column": "url"}, "substrings"]
    summary = dedup.Job(table, steps).run()
    assert (summary["steps"][0]["survivors_removed"], summary["steps"][0]["survivors_edited"]) == (
        1,
        1,
    )
    shown = repr(summary)
    assert "one that stays" not in shown
    assert shown.index("similar to one that this step kept") < shown.index("exact:")
    assert "similar to one that stays" in repr(dedup.Job(table, "minhash").run())
