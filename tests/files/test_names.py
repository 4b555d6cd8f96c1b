"""Names of files and folders that are not UTF-8."""

import json
import os
import tarfile

import pyarrow.parquet as pq
import pytest

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError
from daskdedup.files.read.reading import open_corpus
from support.files import copy, names_in, put, table_of

NAME, SHOWN = os.fsdecode(b"caf\xe9"), r"caf\xe9"
LINES = '{"text": "a"}\n{"text": "a"}\n{"text": "b"}\n'


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / NAME
    put(folder / NAME / f"{NAME}.jsonl", LINES)
    put(folder / f"{NAME}.csv", "text\nb\nc\n")
    put(folder / f"{NAME}.md", "words")
    put(tmp_path / "a", {"text": ["c", "d"]}).rename(folder / f"{NAME}.parquet")
    return folder


def test_a_job_mirrors_such_names_and_shows_them_escaped(folder, tmp_path, scheduler):
    paths = {key: tmp_path / f"{key}-{NAME}" for key in ("output", "removed", "summary", "report")}
    step = {"method": "exact", "work_dir": str(tmp_path / f"work-{NAME}")}
    summary = dedup.Job(folder, [step], explain=True, format="jsonl", **paths).run()
    assert (summary["documents_in"], summary["documents_out"]) == (7, 4)
    expected = [f"{NAME}.csv.jsonl", f"{NAME}.parquet.jsonl", f"{NAME}/{NAME}.jsonl"]
    assert names_in(paths["output"]) == expected
    stored = json.loads(paths["summary"].read_text())
    assert stored["skipped"] == [f"{tmp_path}/{SHOWN}/{SHOWN}.md"]
    assert stored["output"] == f"{tmp_path}/output-{SHOWN}"
    assert SHOWN in paths["report"].read_text()
    explained = json.loads((paths["removed"] / expected[1]).read_text())
    assert f"{tmp_path}/{SHOWN}/{SHOWN}.csv:1" in explained.values()


def test_the_command_reads_writes_and_overwrites_them(run, folder, tmp_path):
    for _ in range(2):
        status, printed = run(f"exact {NAME} -o out-{NAME} --overwrite --save-index index-{NAME}")
        assert status == 0
    assert f"{SHOWN}.md" in printed
    with open(tmp_path / f"out-{NAME}/{NAME}.parquet", "rb") as file:
        assert pq.read_table(file)["text"].to_pylist() == ["d"]
    for option in (f"--index index-{NAME}", f"--against out-{NAME}"):
        line = f"exact {NAME} --dry-run --expect-overlap {option} --report r.html --summary s.json"
        assert run(line)[0] == 0
        assert json.loads((tmp_path / "s.json").read_text())["documents_out"] == 0


def test_a_member_of_an_archive_keeps_such_a_name(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(put(tmp_path / "a", LINES), f"{NAME}.jsonl")
    out = copy(open_corpus(f"tar://::{tmp_path}/a.tar"), tmp_path / "out")
    assert names_in(out) == [f"{NAME}.jsonl"]


def test_an_error_names_the_file_in_valid_unicode(folder):
    put(folder / f"{NAME}.jsonl", "{broken")
    with pytest.raises(DataError, match=r"caf\\xe9\.jsonl") as error:
        open_corpus(folder)
    assert str(error.value).isprintable()


def test_a_folder_that_would_become_a_column_is_refused(tmp_path):
    put(tmp_path / f"shop={NAME}/a.jsonl", LINES)
    with pytest.raises(DataError, match=r"folder shop=caf\\xe9, .*not UTF-8\. Rename"):
        open_corpus(tmp_path)


def test_a_text_file_keeps_such_a_name_and_has_it_escaped_in_its_path(tmp_path):
    corpus = open_corpus(put(tmp_path / f"in/{NAME}.txt", "words").parent, format="text")
    assert table_of(corpus)["path"].to_pylist() == [f"{SHOWN}.txt"]
    assert names_in(copy(corpus, tmp_path / "out")) == [f"{NAME}.txt"]
