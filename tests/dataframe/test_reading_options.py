"""The options for reading reach `against` and the benchmarks, each of which may have its own."""

import json
from pathlib import Path

import pandas as pd
import pytest

import daskdedup as dedup
from daskdedup.errors import DataError, OptionTypeError
from support.files import put

LEAK = "Wie heißt der längste Fluss der Erde und durch welche Länder fließt er bis zum Meer"
OTHER = "Ein ganz anderer Text über das Wetter im Mai und die Ernte im späten Sommer"


def lines(texts, start="", each="{}\n"):
    return start + "".join(map(each.format, texts))


# The options, the file's name, and its content for some texts.
CASES = {
    "--encoding cp1252": ("a.csv", lambda texts: lines(texts, "text\n").encode("cp1252")),
    "--separator :": ("a.csv", lambda texts: lines(texts, "id:text\n", "1:{}\n")),
    "--no-quotes": ("a.csv", lambda texts: lines(texts, "id,text\n", '"1,{}\n')),
    "--header-line 2": ("a.csv", lambda texts: lines(texts, "title\ntext\n")),
    "--header-line 0 --rename 0=text": ("a.csv", lines),
    "--input-format csv": ("a.dat", lambda texts: lines(texts, "text\n")),
    "--input-format lines": ("a.txt", lines),
    "--field data": ("a.json", lambda texts: json.dumps({"data": [{"text": t} for t in texts]})),
}


def removed():
    return json.loads(Path("s.json").read_text())["steps"][0]["documents_removed"]


@pytest.mark.parametrize("options", CASES)
def test_each_option_reaches_files_that_need_it_and_spares_others(run, tmp_path, options):
    name, content = CASES[options]
    put(tmp_path / name, content([OTHER, LEAK]))
    put(tmp_path / "alike" / name, content([LEAK]))
    put(tmp_path / "b.jsonl", json.dumps({"text": LEAK}))
    for other in ("alike", "b.jsonl"):
        for step in (f"exact --against {other}", f"decontaminate --benchmark {other} text"):
            assert run(f"{step} {name} {options} --summary s.json")[0] == 0
            assert removed() == 1


def test_text_files_are_matched_against_text_files_or_tables(run, tmp_path):
    put(tmp_path / "docs/a.txt", LEAK)
    put(tmp_path / "old/a.md", LEAK)
    put(tmp_path / "old/settings.json", "{}")
    put(tmp_path / "table/b.jsonl", json.dumps({"text": LEAK}))
    put(tmp_path / "table/README.md", OTHER * 9)
    for other in ("old", "table"):
        assert run(f"exact docs --input-format text --against {other} --summary s.json")[0] == 0
        assert removed() == 1


def test_a_column_that_is_named_for_them_keeps_its_name(run, tmp_path):
    for name in "ab":
        put(tmp_path / f"{name}.csv", f"body\n{LEAK}\n")
    options = "--rename body=text --against b.csv --against-column body"
    assert run(f"exact a.csv {options} --summary s.json")[0] == 0 and removed() == 1


def test_a_recipe_gives_each_its_own(run, tmp_path):
    put(tmp_path / "a.csv", lines([OTHER, LEAK], "text\n").encode("utf-16"))
    put(tmp_path / "old.txt", lines([OTHER]))
    put(tmp_path / "test.csv", lines([LEAK]).encode("cp1252"))
    recipe = """
        [[steps]]
        method = "exact"
        against = {path = "old.txt", input_format = "lines"}
        [[steps]]
        method = "decontaminate"
        benchmarks.quiz = {path = "test.csv", column = "0", encoding = "cp1252", header_line = 0}
    """
    put(tmp_path / "r.toml", recipe)
    assert run("run a.csv --encoding utf-16 --recipe r.toml --summary s.json")[0] == 0
    assert json.loads(Path("s.json").read_text())["documents_out"] == 0


def test_in_python_they_follow_the_reader_the_job_or_their_own_dict(tmp_path):
    source = put(tmp_path / "a.csv", lines([OTHER, LEAK], "text\n").encode("cp1252"))
    old = put(tmp_path / "b.csv", lines([LEAK], "text\n").encode("cp1252"))
    frame = pd.DataFrame({"text": [OTHER, LEAK]})
    lazy = dedup.exact(dedup.read(source, encoding="cp1252"), against=old)
    own = dedup.exact(frame, against={"path": [old], "encoding": "cp1252"})
    assert list(lazy.compute().text) == list(own.text) == [OTHER]
    job = dedup.Job(frame, {"method": "exact", "against": old}, encoding="cp1252")
    assert job.run()["documents_out"] == 1
    with pytest.raises(DataError, match=r"--encoding.*each can have its own"):
        dedup.exact(frame, against=old)
    with pytest.raises(OptionTypeError, match="Did you mean 'encoding'"):
        dedup.exact(frame, against={"path": old, "encodng": "cp1252"})
    with pytest.raises(OptionTypeError, match="needs a 'path'"):
        dedup.exact(frame, against={"text": [LEAK]})
