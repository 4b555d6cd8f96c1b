import os
import resource

import dask.dataframe as dd
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daskdedup.errors import OutputError
from daskdedup.files.batch import Batch, Origin
from daskdedup.files.commit.transaction import Commit, Finished
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.storage.location import locate
from daskdedup.files.write.output import Output
from support.files import commit, copy, names_in, put, stage, table_of

NEW = ["a.parquet", "sub/b.parquet"]
READERS = [
    lambda out: pq.read_table(out)["text"].to_pylist(),
    lambda out: dd.read_parquet(out)["text"].compute().tolist(),
    lambda out: [text for (text,) in duckdb.sql(f"from '{out}/**/*.parquet'").fetchall()],
]


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NEW:
        put(tmp_path / "in" / name, {"text": ["new"]})
    return open_corpus("in")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def put_old(out):
    for name in ("a.parquet", "stale/c.parquet", "z.parquet"):
        put(out / name, {"text": ["old"]})


def seen_by_readers(out):
    """What each reader makes of the folder, with None for an error."""
    for read in READERS:
        try:
            yield read(out)
        except Exception:
            yield None


def assert_finished(out):
    assert names_in(out) == NEW
    assert sorted(os.listdir(out)) == ["a.parquet", "sub"]
    assert sorted(os.listdir(out.parent)) == ["in", "out"]
    assert list(seen_by_readers(out)) == [["new", "new"]] * 3


def test_a_folder_that_is_not_empty_needs_overwrite(corpus, out):
    put_old(out)
    with pytest.raises(OutputError, match=r"not empty.*--overwrite"):
        copy(corpus, out)
    assert_finished(copy(corpus, out, overwrite=True))


@pytest.mark.parametrize("name", ["notes.txt", "package.json", ".git/HEAD", "_keep/a.parquet"])
def test_a_folder_with_other_files_is_never_overwritten(corpus, out, name):
    put(out / name, "precious")
    with pytest.raises(OutputError, match="not a data file"):
        copy(corpus, out, overwrite=True)
    assert names_in(out) == [name]


def test_a_link_in_the_folder_or_a_file_in_its_place_is_refused(corpus, out):
    out.mkdir()
    os.symlink("../in/sub", out / "x.parquet")
    with pytest.raises(OutputError, match="not a data file"):
        copy(corpus, out, overwrite=True)
    with pytest.raises(OutputError, match="is a file"):
        copy(corpus, put(out.parent / "file.parquet", "precious"), overwrite=True)


@pytest.mark.parametrize("target", ["in", "in/new", "./in/sub/", ".", "link", "link/../new"])
@pytest.mark.parametrize("source", ["in", "in/**/*.parquet", "in/*"])
def test_output_and_input_may_not_hold_each_other(corpus, source, target):
    os.symlink("in/sub", "link")
    for inputs in ([open_corpus(source)], [source]):
        with pytest.raises(OutputError, match=r"lies within|holds|already reads"):
            Output(target, inputs=inputs, overwrite=True)


def test_files_that_the_input_links_to_are_safe(corpus, out):
    put_old(out)
    os.symlink(out / "z.parquet", "in/z.parquet")
    with pytest.raises(OutputError, match="holds"):
        copy(open_corpus("in"), out, overwrite=True)


@pytest.mark.parametrize("source", ["in/a.parquet", "in/*.parquet"])
def test_the_output_may_lie_beside_input_files(corpus, tmp_path, source):
    assert names_in(copy(open_corpus(source), tmp_path / "in/clean")) == ["a.parquet"]


def test_a_task_may_run_twice(corpus, out):
    output = Output(out, inputs=[corpus])
    commit(output.folder, lambda: stage(corpus, output) and stage(corpus, output))
    assert_finished(out)


def test_a_task_that_outlives_its_run_leaves_nothing(corpus, out):
    output = Output(out, inputs=[corpus])
    commit(output.folder, lambda: stage(corpus, output))
    with pytest.raises(OutputError, match="missing"):
        stage(corpus, output)
    assert_finished(out)


def test_frames_from_elsewhere_go_to_two_outputs_at_once(tmp_path):
    kept, removed = (Output(tmp_path / "new" / name, inputs=[]) for name in ("kept", "removed"))
    batch = Batch(pa.table({"n": [1]}), Origin(path="", name="part-00007"))

    with Commit([kept.folder, removed.folder], job="job") as running:
        with kept.writer() as first, removed.writer() as second:
            for writer in (first, second, first):
                writer.write(batch)
        running.finish(Finished([first.files, second.files]))
    assert names_in(tmp_path / "new") == ["kept/part-00007.parquet", "removed/part-00007.parquet"]
    assert len(pq.read_table(tmp_path / "new/kept")) == 2


@pytest.mark.parametrize("format", ["parquet", "jsonl"])
@pytest.mark.parametrize("rows", [100, 100_000])
def test_a_full_disk_leaves_the_old_output(tmp_path, out, format, rows):
    corpus = open_corpus(put(tmp_path / "in/a.parquet", {"number": range(rows)}))
    put_old(out)
    before = names_in(tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(OutputError, match=r"Cannot write .*out: File too large"):
            copy(corpus, out, overwrite=True, format=format)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert names_in(tmp_path) == before
    assert list(seen_by_readers(out)) == [["old"] * 3] * 3


def test_any_file_system_will_do(corpus, tmp_path):
    url = f"memory:/{tmp_path}"
    for _ in range(2):
        copy(corpus, url, overwrite=True)
    assert locate(url).fs.find(url) == [f"{tmp_path}/{name}" for name in NEW]
    assert table_of(open_corpus(url)) == table_of(corpus)
