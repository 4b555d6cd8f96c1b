"""Every example, and every Python block of the docs, runs as it stands."""

import doctest
import re
import runpy
import shlex
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from daskdedup.cli import daskdedup
from daskdedup.files import formats
from daskdedup.methods import METHODS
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
    urls = [f"http://example.com/{i % 250}" for i in range(len(texts))]
    save(table_of(texts, url=urls, source=["web"] * len(texts)), tmp_path / "corpus", 2)
    monkeypatch.chdir(tmp_path)
    with patch.dict(formats.FORMATS), patch.dict(METHODS):  # a page adds one of each
        yield


@pages_with("python")
def test_python_blocks_run(page, model):
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)


@pages_with("sh")
def test_commands_parse_and_those_on_the_sample_corpus_run(page, model):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for line in lines:
        words = [re.sub(r"^\$\w+$", "1", word) for word in shlex.split(line, comments=True)]
        if words and Path(words[0]).name == "daskdedup":
            if words[2:3] == ["corpus/"] and "--scheduler" not in words:
                daskdedup(words[1:], standalone_mode=False)
                assert Path(words[words.index("-o" if "-o" in words else "--report") + 1]).exists()
            else:
                daskdedup.get_command(None, words[1]).make_context(words[1], words[2:])


def test_the_tutorial_prints_what_it_shows(run, capsys, tmp_path, monkeypatch):
    def shape(text):  # the counts and the names depend on the version of Python
        text = re.sub(r"\S+ matched \S+", "", text.replace(str(tmp_path), "..."))
        return re.sub(r"\d[\d,.]*", "0", text).split()

    page = ROOT / "docs/tutorial.md"
    for block in blocks(page, "console"):
        line, _, shown = block.replace("\\\n", "").partition("\n")
        _, program, arguments = line.split(maxsplit=2)
        if program == "python":
            monkeypatch.setattr(sys, "argv", [arguments])
            runpy.run_path(str(ROOT / arguments), run_name="__main__")
            assert shape(capsys.readouterr().out) == shape(shown)
        else:
            assert shape(run(arguments)[1]) == shape(shown)
    namespace = {}
    for example in doctest.DocTestParser().get_examples("\n".join(blocks(page, "pycon"))):
        exec(compile(example.source, page.name, "single"), namespace)
        assert shape(capsys.readouterr().out) == shape(example.want)


def test_the_reference_is_up_to_date():
    METHODS.pop("openings", None)  # other tests add it
    for path, text in runpy.run_path(ROOT / "scripts/write_reference.py")["pages"]():
        assert path.read_text() == text, "Run `make generate`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.name)
def test_examples_run(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out
