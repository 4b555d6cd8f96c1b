"""Methods from outside the package with their own plans, annotations and changing code."""

import importlib
import inspect
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import daskdedup as dedup
from daskdedup import DataError, OptionTypeError
from daskdedup.methods import METHODS, Input, KeyLayout, Method, Outcome
from support.jobs import command, load, save

TESTS = Path(__file__).parents[1]
OPENINGS = (TESTS / "support/openings.py").read_text().partition("\n\n")[2]


@pytest.fixture
def cosine(tmp_path, monkeypatch, small_tasks):
    monkeypatch.chdir(tmp_path)
    yield importlib.import_module("support.cosine")
    del METHODS["cosine"], sys.modules["support.cosine"]


def test_a_method_on_vectors_verifies_its_pairs_by_cosine(cosine, scheduler):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(100, 32))
    # Each has a near-copy, and a relative that shares buckets with it but is not near enough.
    noisy = [centres + rng.normal(size=centres.shape) * noise for noise in (0.02, 0.25)]
    vectors = np.concatenate([centres, *noisy])
    rows = [*vectors.tolist(), None, [0.0] * 32, [0.0] * 32]
    save(pa.table({"id": range(len(rows)), "v": rows}), "in", 7)
    outputs = {"output": "out", "removed": "gone", "explain": True, "report": "page.html"}
    dedup.Job("in", ["cosine"], column="v", id_column="id", **outputs).run()

    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    gone = load("gone").to_pydict()
    assert gone["id"] == np.flatnonzero((np.tril(units @ units.T, -1) >= 0.99).any(1)).tolist()
    assert gone["dedup_match"] == [str(i % 100) for i in gone["id"]]
    true = [units[i] @ units[i % 100] for i in gone["id"]]
    assert gone["dedup_similarity"] == pytest.approx(true, abs=1e-6)
    assert len(load("out")) == 203
    assert "rows with similar vectors" in Path("page.html").read_text()


def test_it_has_keep_and_against_without_code_of_its_own(cosine):
    rows = [{"v": [1.0, 0.001 * i], "score": i} for i in range(3)] + [{"v": [0, 1], "score": 0}]
    assert dedup.cosine(rows, column="v", keep="max:score") == rows[2:]
    assert dedup.cosine(rows, column="v", against=[{"v": [0.0, 2.0]}]) == rows[:1]


@pytest.mark.parametrize("vector", [[1.0], [1.0, float("nan")], [1.0, None]])
def test_a_bad_vector_is_named_by_its_row(cosine, vector):
    save(pa.table({"v": [[1.0, 2.0], vector]}), "in")
    with pytest.raises(DataError, match=r"0000\.parquet, row 2: The vector"):
        dedup.Job("in", ["cosine"], column="v").run()


def test_the_manual_shows_this_very_method(cosine):
    manual = (TESTS.parent / "docs/architecture.md").read_text()
    assert inspect.getsource(cosine).partition("\n\n")[2] in manual


@dataclass(frozen=True, kw_only=True)
class ShorterThanMean(Method):
    """Remove documents that are shorter than the mean."""

    name, purpose, reads = "short", "short documents", Input.STRING

    def plan(self, stages):
        sizes = stages.sign(self.sizes, KeyLayout(hash_columns=1))
        mean = stages.broadcast("mean", self.mean, sizes)
        return stages.shuffle("compare", sizes, 1, mean.bind(self.below))

    def sizes(self, documents, threads):
        return documents.key_rows(documents.sizes.astype(np.uint64))[np.newaxis]

    def mean(self, blocks):
        return float(np.concatenate([block[:, 0] for block in blocks]).mean())

    def below(self, mean, keys):
        return keys[keys[:, 0] < mean][:, [1, 1]]

    def apply(self, documents, verdicts, threads=1):
        return Outcome(~np.isin(documents.numbers, verdicts[:, 0]))


def test_a_plan_may_broadcast_what_one_stage_found_to_the_next(monkeypatch, tmp_path, small_tasks):
    monkeypatch.setitem(METHODS, "short", ShorterThanMean)
    texts = ["a" * n for n in (1, 9, 2, 8, 3, 7)]
    docs = dedup.read(save(pa.table({"text": texts}), tmp_path, 3))
    assert dedup.short(docs)["text"].compute().tolist() == texts[1::2]


def run_script(folder, source, *arguments):
    """Run the command from a script that defines a method, and return the texts that stay."""
    (folder / "script.py").write_text(f"{source}\n\nfrom daskdedup.cli import main\n\nmain()\n")
    options = "in", "-o", "out", "--overwrite", "--summary", "summary.json"
    done = command("openings", *options, *arguments, cwd=folder, program=["-B", "script.py"])
    assert done.returncode == 0, done.stderr
    return load(folder / "out")["text"].to_pylist()


def test_annotations_may_be_strings_and_optional(tmp_path):
    source = "from __future__ import annotations\nfrom typing import Optional\n" + OPENINGS.replace(
        "chars: int = option(40", "chars: Optional[int] = option(None"
    )
    save(pa.table({"text": ["ab", "ac"]}), tmp_path / "in")
    assert run_script(tmp_path, source) == ["ab", "ac"]
    assert run_script(tmp_path, source, "--chars", "1") == ["ab"]
    (tmp_path / "module.py").write_text(source)
    spec = importlib.util.spec_from_file_location("module", tmp_path / "module.py")
    sys.modules["module"] = scope = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(scope)
        with pytest.raises(OptionTypeError, match="chars must be of type int"):
            dedup.openings(["a"], chars="1")
    finally:
        del sys.modules["module"], METHODS["openings"]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("script", "helpers.clean(documents.texts)", "pc.utf8_lower(documents.texts)"),
        ("helpers", "utf8_trim_whitespace", "utf8_lower"),
        ("helpers", "START = 0", "START = 1"),
    ],
)
def test_editing_a_methods_code_never_brings_back_its_old_results(tmp_path, file, old, new):
    sources = {
        "script": "import helpers\n"
        + OPENINGS.replace("documents.texts, 0,", "helpers.clean(documents.texts), helpers.START,"),
        "helpers": "import pyarrow.compute as pc\nSTART = 0\n"
        "def clean(texts):\n    return pc.utf8_trim_whitespace(texts)\n",
    }

    def run():
        (tmp_path / "helpers.py").write_text(sources["helpers"])
        texts = run_script(tmp_path, sources["script"], "--work-dir", "work")
        return texts, '"documents_reused": 2' in (tmp_path / "summary.json").read_text()

    save(pa.table({"text": ["Dear", "dear"]}), tmp_path / "in")
    assert run() == (["Dear", "dear"], False)
    assert run() == (["Dear", "dear"], True)
    sources[file] = sources[file].replace(old, new)
    assert run() == (["Dear"], False)
