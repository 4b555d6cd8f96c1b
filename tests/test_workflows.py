"""Each script in workflows/ gives what the in-memory functions give."""

import runpy
import time
from pathlib import Path

import pyarrow as pa
import pytest

import daskdedup as D
import daskdedup.dataframe as dedup
from support.jobs import corpus, load, save, table_of
from support.texts import docstrings

WORKFLOWS = Path(__file__).parents[1] / "workflows"


@pytest.fixture
def run(monkeypatch, tmp_path):
    def run(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *arguments])
        runpy.run_path(str(WORKFLOWS / name), run_name="__main__")

    monkeypatch.chdir(tmp_path)
    return run


def survivors(texts, **options):
    texts = pa.array(texts)
    return texts.filter(D.minhash_dedup(texts, **options).fill_null(True)).to_pylist()


def test_fineweb_deduplicates_each_crawl_on_its_own_on_a_cluster(run, client):
    crawls = {"2024-10": corpus()[:200], "2024-18": corpus()[100:]}
    for dump, texts in crawls.items():
        save(table_of(texts, dump=[dump] * len(texts)), f"in/{dump}", files=2)
    started = time.time()
    run("fineweb.py", "in", "out", "--report", "r.html", "--scheduler", client.scheduler.address)
    assert any(when > started for when, _ in client.get_events("daskdedup"))
    for dump, texts in crawls.items():
        kept = load(f"out/{dump}")["text"].to_pylist()
        assert kept == survivors(texts, hash_fc="sha1")
        assert len(kept) < len(texts)
    assert "sha1" in Path("r.html").read_text("utf-8")


def test_fineweb2_tokenizes_by_language_and_keeps_the_cluster_sizes(run):
    english = docstrings()[0]
    chinese = "今天上午城里下了一场大雨，河水涨得很快，许多学生只好留在学校里等待家长来接他们回家"
    texts = [english, english, english, chinese, chinese + "了", english]
    languages = ["eng_Latn"] * 3 + ["cmn_Hani"] * 2 + ["deu_Latn"]
    save(table_of(texts, language=languages), "in")
    run("fineweb2.py", "in", "out")
    out = load("out")
    assert out.column_names == ["id", "text", "language", "minhash_cluster_size"]
    assert out["id"].to_pylist() == [0, 3, 5]
    assert out["minhash_cluster_size"].to_pylist() == [3, 2, 1]


def test_c4_drops_copies_then_cuts_lines_then_sentences(run):
    colours = "red", "green", "blue", "grey", "pink", "black", "white"
    bodies = [" ".join(f"The {c} lot {lot}x was sold." for lot in "abcdefghijkl") for c in colours]
    quote = "Rain fell all day. Nobody left the house. The roof held."
    texts = [f"{body}\nAll rights reserved" for body in bodies] + ["All rights reserved"]
    texts += [texts[0]] * 9
    texts[1], texts[2] = f"{quote} {texts[1]}", f"{quote} {texts[2]}"
    save(table_of(texts), "in", files=2)
    run("c4.py", "in", "out")
    assert load("out")["text"].to_pylist() == [bodies[0], f"{quote} {bodies[1]}", *bodies[2:]]


@pytest.mark.parametrize("name", ["fineweb", "c4"])
def test_a_recipe_does_what_its_script_does(run, name):
    save(table_of(corpus(), dump=["a", "b"] * 150), "in")
    run(f"{name}.py", "in", "expected")
    dedup.Job("in", dedup.read_recipe(WORKFLOWS / f"{name}.toml"), output="out").run()
    assert load("out") == load("expected") != load("in")
