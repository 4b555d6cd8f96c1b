"""`decontaminate` with `rephrased`, on the real model."""

import json
from collections import Counter
from math import inf
from pathlib import Path

import dask
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import daskdedup as dedup
from daskdedup.methods.decontaminate.rephrased import MOST_ITEMS, least_cosine
from daskdedup.text.embedding.embedder import Embedder, load_embedder
from support.jobs import load, save, table_of
from support.reports import find, parse, words

BAKER = (
    "A baker makes 48 rolls each morning and sells them in bags of 6 for 3 dollars a bag. How much "
    "does she earn in a week?"
)
REWORDED = (
    "Every morning a baker bakes 48 rolls. She packs six to a bag, and each bag costs $3. What are "
    "her weekly earnings?"
)
RIVER = "Which river flows through the most capital cities of Europe?"
QUESTIONS = ["Why?", BAKER, None, RIVER, BAKER]
TEXTS = [
    "Nothing to see on this page at all.",
    f"{REWORDED}\nAnswer: 168",
    None,
    f"Quiz: {RIVER}",
    REWORDED.replace("48", "90").replace("six", "five"),
    "What European river passes the largest number of capitals?",
    f"{REWORDED} {'The oven is hot. ' * 120}",
    "",
]
OPTIONS = {"benchmarks": {"none": [], "quiz": QUESTIONS}, "rephrased": True}

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture
def folder(tmp_path, run, small_tasks):
    save(table_of(TEXTS), tmp_path / "pages", 3)
    pq.write_table(pa.table({"question": QUESTIONS}), tmp_path / "quiz.parquet")
    return tmp_path


@pytest.fixture
def embedded(monkeypatch):
    """How often each text has been embedded."""
    counts, embed = Counter(), Embedder.embed

    def counting(self, texts):
        counts.update(filter(None, texts.to_pylist()))
        return embed(self, texts)

    monkeypatch.setattr(Embedder, "embed", counting)
    return counts


def kept(rows, questions, **options):
    frame = pd.DataFrame({"text": rows})
    return dedup.decontaminate(frame, benchmarks={"quiz": questions}, **options).index.tolist()


def test_marks_tell_a_rewording_from_a_copy(folder, scheduler, model):
    frame = dedup.decontaminate(dedup.read("pages"), **OPTIONS, mark=True).compute()
    marks = pa.table(frame.reset_index(drop=True)).to_pydict()
    assert marks["decontaminate_item"] == [None, 1, None, 3, None, 3, None, None]
    assert marks["decontaminate_rephrased"] == [None, True, None, False, None, True, None, None]
    first, second = load_embedder(model).embed(pa.array([BAKER, TEXTS[1]])).vectors
    assert marks["decontaminate_overlap"][1] == pytest.approx(first @ second, abs=0.001)
    assert marks["decontaminate_overlap"][3] == 1


def test_the_command_explains_counts_lists_and_shows_them(folder, run):
    status, printed = run(
        "decontaminate pages -o out --benchmark quiz.parquet question --rephrased --removed gone "
        "--explain --leaked-items leaked.parquet --summary sum --report r.html"
    )
    assert (status, load("out")["id"].to_pylist()) == (0, [0, 2, 4, 6, 7])
    assert load("gone")["dedup_match"].to_pylist() == ["quiz:1", "quiz:3", "quiz:3"]
    leaked = pq.read_table("leaked.parquet").to_pydict()
    assert (leaked["item"], leaked["documents"]) == ([1, 3, 4], [1, 2, 1])
    summary = json.loads(Path("sum").read_text())
    [step] = summary["steps"]
    assert step["benchmarks"]["quiz"]["documents"] == 3 and summary["versions"]["model"]
    assert (step["documents_rephrased"], step["too_long_to_embed"]) == (2, 1)
    assert "2  documents removed only for rewording an item" in printed
    headings = [words(each) for each in find(parse(Path("r.html")), "h4")]
    assert Counter("Rephrased" in each for each in headings) == {True: 2, False: 1}


def test_a_turn_of_a_long_chat_is_found_and_shown(tmp_path):
    said = ["Tell me a story.", "Once upon a time. " * 200, REWORDED, "She earns 168 dollars."]
    chat = [{"role": r, "content": c} for r, c in zip(["user", "assistant"] * 2, said, strict=True)]
    frame = pd.DataFrame({"text": [chat[:2], chat, chat[:1]]})
    job = dedup.Job(frame, [{"method": "decontaminate", **OPTIONS}], report=tmp_path / "r.html")
    assert job.run()["documents_out"] == 2
    assert [words(each) for each in find(parse(tmp_path / "r.html"), "del")] == [REWORDED]


@pytest.mark.parametrize("before", [[], ["exact"]])
def test_each_text_and_question_is_embedded_once(folder, embedded, before):
    steps = [*before, {"method": "decontaminate", **OPTIONS}, "minhash", "lines"]
    dedup.Job("pages", steps, output="out", report="r.html", work_dir="work").run()
    assert set(embedded.values()) == {1} and {BAKER, RIVER, TEXTS[1]} < embedded.keys()


def test_a_dask_operation_before_the_next_step_costs_no_embedding(folder, embedded):
    frame = dedup.decontaminate(dedup.read("pages"), **OPTIONS)
    assert dedup.write(dedup.exact(frame[frame["id"] > 0]), "out")["documents_out"] == 4
    assert set(embedded.values()) == {1}


def test_a_work_folder_keeps_the_verdicts_for_the_same_items_only(folder, embedded):
    def job(questions):
        step = {"method": "decontaminate", "benchmarks": {"quiz": questions}, "rephrased": True}
        return dedup.Job("pages", [step], work_dir="work").run()["steps"][0]["documents_removed"]

    assert [job([BAKER]), job([BAKER]), embedded[TEXTS[1]], job([RIVER])] == [1, 1, 1, 2]


def test_a_job_on_a_cluster_counts_as_on_threads(folder, client):
    with dask.config.set(scheduler=client):
        [step] = dedup.Job("pages", [{"method": "decontaminate", **OPTIONS}]).run()["steps"]
    counts = {"documents": 3, "items": 5, "items_found": 3, "items_too_short": 2}
    counts["items_only_whole"] = 0
    assert (step["benchmarks"]["quiz"], step["documents_rephrased"]) == (counts, 2)


def test_it_adds_to_the_preset():
    assert kept(TEXTS, [BAKER], preset="datatrove", rephrased=True) == [0, 2, 3, 4, 5, 6, 7]


TEMPLATE = (
    "Read the sentence below with care, and then say in one word whether its writer is glad, sad "
    "or angry. Do not explain your answer, and do not repeat the sentence. Here it is: {}"
)


@pytest.mark.parametrize(
    ("questions", "other"),
    [
        (["Evaluate the expression: $\\log _{6} 36$"], "Evaluate the expression: $\\log _{36} 6$"),
        (list(map(TEMPLATE.format, ["We won.", "I lost.", "Go!"])), TEMPLATE.format("They won.")),
        (
            [
                "Go ahead five steps, turn left, and walk back. Are you at the start?",
                "Turn right, then walk five steps back, and go ahead. Is this the start?",
                "Walk five steps, turn around, go left. Are you back where you started?",
            ],
            "Take five steps back, turn left twice, walk ahead. Have you reached the start?",
        ),
        (["What is a norm?"], "What's a norm?"),
    ],
)
def test_formulas_templates_and_short_questions_are_left_to_the_runs(questions, other, model):
    vectors = load_embedder(model).embed(pa.array([questions[0], other])).vectors
    assert vectors[0] @ vectors[1] >= least_cosine(questions[0], other)
    assert kept([other], questions, rephrased=True) == [0]


@pytest.mark.parametrize(
    ("question", "text", "least"),
    [
        ("Why?", "How?", 0.85),
        ("Why?", "How in 1999?", 0.85),
        ("Add 3.", "Add three.", 0.8),
        ("Add 3 to 4.", "Add 3, 4 and 5.", 0.8),
        ("Add 3 to 4.", "What is four and 3.0? 7", 0.7),
        ("Add 3 to 4.", "Can you help? Add 4 to 3.", 0.7),
        ("Add 3 to 4.", "Add 3 to 5.", inf),
        ("Add 3 to 4.", "Can you help? Add 5 to 6.", inf),
        ("Add 3 to 4.", "Can you help? Add 3 to 5.", inf),
    ],
)
def test_the_numbers_decide_the_least_cosine(question, text, least):
    assert least_cosine(question, text) == least


def test_mistakes_are_refused():
    with pytest.raises(dedup.OptionError, match="Pass rephrased"):
        kept(TEXTS, [BAKER], model="another")
    with pytest.raises(dedup.ModelError, match="nobody/nothing"):
        kept(TEXTS, [BAKER], rephrased=True, model="nobody/nothing")
    with pytest.raises(dedup.OptionError, match="the limit is 250,000"):
        kept(TEXTS, [""] * (MOST_ITEMS + 1), rephrased=True)
