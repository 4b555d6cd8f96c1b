"""One index holds the keys of every step of a job, and a folder holds an index for each month."""

import json
import shutil
from pathlib import Path

import pytest

import daskdedup as dedup
from support.jobs import load, save, table_of
from support.texts import INDEXED, docstrings

STEPS = "--step url --step 'exact --column title' --step exact --step minhash --step lines"
MONTHS = "jan", "feb", "mar"  # which do not sort in this order
DATA = Path(__file__).parents[1] / "stored/data"


@pytest.fixture
def month(run):
    """Runs a month. Each has ten new rows, and for each step a copy from the month before."""
    texts = dedup.minhash([text for text in docstrings(200) if len(text) > 300], threshold=0.3)
    for number, name in enumerate(MONTHS):
        new = range(14 * number, 14 * number + 14)
        rows = [{"text": texts[i], "url": f"http://a.example/{i}", "title": str(i)} for i in new]
        if number:
            old = new.start - 10
            rows[0]["url"], rows[1]["title"] = f"https://a.example/{old}/", str(old + 1)
            rows[2]["text"], rows[3]["text"] = texts[old + 2], texts[old + 3] + " Too."
        columns = {key: [row[key] for row in rows] for key in rows[0]}
        save(table_of(columns.pop("text"), **columns), f"crawl/{name}")

    def month(name, index="index", steps=STEPS):
        saving = f"--index {index} --save-index index/{name} --overwrite --summary s.json"
        status, printed = run(f"run crawl/{name} -o clean/{name} {steps} {saving}")
        assert status == 0, printed
        return [
            step["documents_removed"] for step in json.loads(Path("s.json").read_text())["steps"]
        ]

    return month


@pytest.mark.parametrize("index", ["index", "'index/*'"])
def test_each_month_is_the_same_command_and_can_run_again(month, index):
    removed = [month(name, index) for name in [*MONTHS, "feb", "jan"]]
    first, later = [0] * 5, [1, 1, 1, 1, 0]
    assert removed == [first, later, later, later, first]
    assert [len(load(f"clean/{name}")) for name in MONTHS] == [14, 10, 10]


def test_months_keep_their_order_when_one_is_corrected_or_its_index_is_lost(month):
    *_, later = [month(name) for name in MONTHS]
    save(load("crawl/feb")[:13], "crawl/feb")
    assert [month(name) for name in ("feb", "feb", "mar")] == [later] * 3
    shutil.rmtree("index/feb")
    Path("index").rename("moved")
    Path("index").symlink_to("moved")
    assert [month(name) for name in ("feb", "mar")] == [later] * 2


def test_indexes_that_do_not_record_their_order_are_never_guessed_at(month, run):
    for name in "jan", "feb":
        shutil.copytree(DATA / "version-2/exact", f"index/{name}")
    save(table_of([INDEXED, "Another text."]), "new")

    def kept(name, indexes="index"):
        line = f"exact new -o out --overwrite --index {indexes} --save-index index/{name}"
        status, printed = run(line)
        return printed if status else len(load("out"))

    assert "did not record their order" in kept("feb")
    assert (kept("feb", "index/jan"), kept("feb"), kept("jan", f"{DATA}/version-3")) == (1, 1, 1)


def test_a_later_index_never_removes_the_rows_that_it_lost_copies_for(month, run):
    month("jan")
    month("feb")
    shutil.rmtree("index/jan")
    status, printed = run(f"run crawl/jan --dry-run {STEPS} --index index")
    assert status == 1
    assert "index/feb is of data that has lost its copies of these very documents" in printed


def test_other_steps_and_a_higher_threshold_use_the_old_indexes(month, run):
    month("jan")
    steps = "--step exact --step 'minhash --threshold 0.8' --step sentences"
    assert month("feb", steps=steps)[:2] == [1, 1]
    [note] = json.loads(Path("s.json").read_text())["notes"]
    assert "The step sentences has no keys in the index" in note
    assert len(dedup.url(load("crawl/feb"), index="index/jan")) == 13
    _, printed = run("sentences crawl/mar --dry-run --index index/jan")
    assert "was made with the methods url, exact, exact, minhash, not sentences" in printed


def test_a_folder_that_is_no_index_is_an_error_and_no_gap(month, run):
    month("jan")
    Path("index/README.md").write_text("One for each month.")
    shutil.copytree("crawl/feb", "index/feb")
    assert (
        "index/feb is not an index for exact" in run("exact crawl/mar --dry-run --index index")[1]
    )
    assert "There is no index at" in run("exact crawl/mar --dry-run --index 'indices/*'")[1]


def test_a_recipe_finds_its_steps_in_indexes_of_every_version(run):
    """These files stand for the indexes that users keep. Never write them again."""
    save(table_of([INDEXED, "Another text."], url=["https://www.example.com/tide/", None]), "new")
    indexes = f"--index {DATA}/version-1/exact --index {DATA}/version-2/minhash"
    assert run(f"run new -o old -q --step url --step exact --step minhash {indexes}") == (0, "")
    for method in "url", "exact", "sentences", "minhash":
        assert run(f"{method} new -o {method} -q --index {DATA}/version-3") == (0, "")
        assert load(method) == load("old") == load("new")[1:]
