import pyarrow.parquet as pq
import pytest

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError, OptionError, OutputError
from support.files import names_in, put

FILES = {
    "Makefile": b"all:\n",
    "README.md": b"# Notes\r\n",
    "pkg/__init__.py": b"",
    "pkg/a.py": "\ufeffprint('é')\r\n".encode(),
    "pkg/b.py": "print('é')\r\n".encode(),
    "pkg/data.json": b'{"text": 1}',
}


@pytest.fixture
def source(tmp_path):
    for name, content in (FILES | {".git/HEAD": b"\xff"}).items():
        put(tmp_path / "src" / name, content)
    return tmp_path / "src"


def contents(folder):
    return {name: (folder / name).read_bytes() for name in names_in(folder)}


def test_files_are_documents_only_when_asked_for(run, source, tmp_path):
    put(tmp_path / "notes/a.md", "a")
    put(tmp_path / "texts/a.txt", "a")
    for folder in ("notes", "texts"):
        status, printed = run(f"exact {folder} -o out")
        assert status and "--input-format text" in " ".join(printed.split())
    assert run("exact src -o out --input-format text --removed gone")[0] == 0
    assert contents(tmp_path / "out") == {k: v for k, v in FILES.items() if k != "pkg/b.py"}
    assert contents(tmp_path / "gone") == {"pkg/b.py": FILES["pkg/b.py"]}


def test_a_glob_chooses_documents_with_their_paths(source):
    frame = dedup.read(f"{source}/**/*.py").compute()
    assert list(frame.path) == ["pkg/__init__.py", "pkg/a.py", "pkg/b.py"]
    assert list(frame.text) == ["", "print('é')\r\n", "print('é')\r\n"]


def test_documents_become_rows_of_one_file(source, tmp_path):
    options = {"input_format": "text", "output": tmp_path / "out", "mark": True}
    with pytest.raises(OptionError, match=r"no place for the column 'exact_keep'.*--format"):
        dedup.Job(source, "exact", **options).run()
    dedup.Job(source, "exact", format="parquet", **options).run()
    [name] = names_in(tmp_path / "out")
    assert pq.read_table(tmp_path / "out" / name)["path"].to_pylist() == list(FILES)


def test_edits_are_written_in_the_files_encoding(tmp_path):
    menu = "Accueil, à propos et contact\n"
    for name in "abc":
        put(tmp_path / f"in/{name}.txt", f"{menu}Été {name}.".encode("cp1252"))
    step = {"method": "lines", "preset": "data-juicer", "frequency_threshold": 2}
    inputs, options = (
        f"{tmp_path}/in/*.txt",
        {"output": tmp_path / "out", "removed": tmp_path / "no"},
    )
    with pytest.raises(DataError, match=r"a\.txt is not text in the encoding utf-8.*--encoding"):
        dedup.Job(inputs, step, **options).run()
    dedup.Job(inputs, step, encoding="cp1252", **options).run()
    assert (tmp_path / "out/c.txt").read_bytes() == "Été c.".encode("cp1252")
    assert names_in(tmp_path / "no") == []


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.csv", "a.tsv.gz", "a.py", "a.json"])
def test_overwrite_spares_the_suffixes_that_the_job_does_not_write(source, tmp_path, name):
    put(tmp_path / "a.csv", "text\na\n")
    inputs = [tmp_path / "a.csv", f"{source}/**/*.py", f"{source}/*.md"]
    put(tmp_path / "out" / name, "mine")
    with pytest.raises(OutputError, match="never overwritten"):
        dedup.Job(inputs, output=tmp_path / "out", format="jsonl", overwrite=True).run()


def test_overwrite_replaces_an_earlier_output_of_documents(source, tmp_path):
    for steps in ([], ["exact"]):
        dedup.Job(source, steps, input_format="text", output=tmp_path / "out", overwrite=True).run()
    assert names_in(tmp_path / "out") == [name for name in FILES if name != "pkg/b.py"]
