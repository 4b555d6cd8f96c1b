"""A method that is one short file outside the package works wherever ours do."""

import importlib
import inspect
import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

import dask
import numpy as np
import pytest
from click.testing import CliRunner

import daskdedup.dataframe as dedup
from daskdedup.cli import daskdedup
from daskdedup.methods import METHODS, Tally, option, register
from support.jobs import load, save, table_of
from support.reports import find, parse, texts, words

TEXTS = ["Dear Ann, hello", "Dear Bob, hello", None, "Dear Ann, goodbye", "Yours"]


@pytest.fixture(autouse=True)
def openings(tmp_path, monkeypatch, small_tasks):
    monkeypatch.chdir(tmp_path)
    save(table_of(TEXTS), "in", 3)
    yield importlib.import_module("support.openings")
    del METHODS["openings"], sys.modules["support.openings"]


def test_it_is_a_function_that_runs_on_a_cluster(client):
    assert "Characters to compare." in dedup.openings.__doc__
    with dask.config.set(scheduler=client):
        marked = dedup.openings(dedup.read("in"), chars=8, mark=True).compute()
    assert marked["openings_keep"].tolist() == [True, True, True, False, True]


def test_it_is_a_command_and_a_step_with_a_report_and_explanations():
    def run(*arguments):
        return CliRunner().invoke(daskdedup, arguments, catch_exceptions=False).output

    assert "open as an earlier one" in run("--help")
    assert "daskdedup openings corpus/" in (brief := run("openings", "-h")) and "--chars" in brief
    assert "3  documents out" in run("openings", "in", "-o", "out", "--chars", "4")
    outputs = "--removed", "gone", "--explain", "--id-column", "id", "--report", "page.html"
    run("run", "in", "--step", "exact", "--step", "openings --chars 8", *outputs)
    assert load("gone").select(["id", "dedup_step", "dedup_match"]).to_pylist() == [
        {"id": 3, "dedup_step": "openings", "dedup_match": "0"}
    ]
    section = find(parse(Path("page.html")), "section")[1]
    assert "documents with the same opening" in words(section)
    assert texts(section, "text") == [TEXTS[3]]


def test_it_may_use_the_names_of_our_options_and_counts_and_bring_its_own_words(openings):
    @dataclass(frozen=True, kw_only=True)
    class Wordy(openings.Openings):
        """Remove documents that open as an earlier one does."""

        count_labels: ClassVar = {"too_short": "documents with no opening"}

        verify: bool = option(False, "Its own.")
        language: str = option("any", "Its own.")
        table: np.ndarray = field(default_factory=lambda: np.arange(3))  # which is not an option

        @property
        def captions(self):
            return {"removed": f"Alike in {self.chars} characters"}

        def apply(self, documents, verdicts, threads=1):
            names = "too_short", "documents_emptied", "frequent_lines"
            counts = Counter(dict.fromkeys(names, len(documents)))
            return replace(super().apply(documents, verdicts), tally=Tally(counts))

    register(Wordy)
    summary = dedup.write(dedup.openings(dedup.read("in"), chars=4), report="page.html")
    [settings] = summary["configuration"]
    assert (settings["language"], "table" in settings, summary["notes"]) == ("any", False, [])
    assert "5  documents with no opening" in repr(summary)
    assert "Alike in 4 characters" in Path("page.html").read_text()


def test_the_manual_shows_this_very_method(openings):
    manual = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    assert inspect.getsource(openings).partition("\n\n")[2] in manual
