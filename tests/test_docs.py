"""Every example, and every Python block of the docs, runs as it stands."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from daskdedup.cli import daskdedup
from daskdedup.files import formats
from support.jobs import corpus, save, table_of

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(set(ROOT.glob("examples/*.py")) - {ROOT / "examples/demo.py"})


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    texts = [text for text in corpus() if text]
    save(table_of(texts), tmp_path / "corpus", 2)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(formats, "FORMATS", dict(formats.FORMATS))  # a page adds one


@pages_with("python")
def test_python_blocks_run(page):
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)


@pages_with("(?:sh|bash|console)")
def test_commands_parse_and_those_on_the_sample_corpus_run(page):
    lines = "".join(blocks(page, "(?:sh|bash|console)")).replace("\\\n", " ").splitlines()
    for line in lines:
        words = [re.sub(r"^\$\w+$", "1", word) for word in shlex.split(line, comments=True)]
        if words and Path(words[0]).name == "daskdedup":
            if words[2:3] == ["corpus/"] and "--scheduler" not in words:
                daskdedup(words[1:], standalone_mode=False)
                assert Path(words[words.index("-o" if "-o" in words else "--report") + 1]).exists()
            else:
                daskdedup.get_command(None, words[1]).make_context(words[1], words[2:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.name)
def test_examples_run(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out
