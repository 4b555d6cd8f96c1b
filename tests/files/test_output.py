import gzip
import os
import resource
import shutil
from itertools import count

import dask.dataframe as dd
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daskdedup.errors import DataError, OutputError
from daskdedup.files.batch import Batch, Origin
from daskdedup.files.location import locate
from daskdedup.files.output import Output
from daskdedup.files.reading import open_corpus
from daskdedup.files.staging import StagedFolder
from support.files import copy, names_in, put, stage, table_of

NEW = ["a.parquet", "sub/b.parquet"]
READERS = [
    lambda out: pq.read_table(out)["text"].to_pylist(),
    lambda out: dd.read_parquet(out)["text"].compute().tolist(),
    lambda out: [text for (text,) in duckdb.sql(f"from '{out}/**/*.parquet'").fetchall()],
]


class Killed(BaseException):
    pass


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
        with pytest.raises(OutputError, match=r"lies within|holds"):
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
    output.begin()
    stage(corpus, output)
    output.commit(stage(corpus, output))
    assert_finished(out)


def test_a_task_that_outlives_its_run_leaves_nothing(corpus, out):
    output = Output(out, inputs=[corpus])
    output.begin()
    with pytest.raises(OutputError), output.writer() as writer:
        writer.write(next(corpus.partitions[0].read()))
        output.abort()
    assert os.listdir() == ["in"]


def test_frames_from_elsewhere_go_to_two_outputs_at_once(tmp_path):
    kept, removed = (Output(tmp_path / "new" / name, inputs=[]) for name in ("kept", "removed"))
    batch = Batch(pa.table({"n": [1]}), Origin(path="", name="part-00007"))
    kept.begin()
    removed.begin()
    with kept.writer() as first, removed.writer() as second:
        for writer in (first, second, first):
            writer.write(batch)
    kept.commit(first.files)
    removed.commit(second.files)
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


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("mounted", [False, True])
def test_a_kill_at_any_step_leaves_old_new_or_unreadable_and_the_same_command_works(
    corpus, out, monkeypatch, overwrite, mounted
):
    monkeypatch.setattr(os.path, "ismount", lambda path: mounted)
    for steps in count():
        shutil.rmtree(out, ignore_errors=True)
        if overwrite:
            put_old(out)
        output = Output(out, inputs=[corpus], overwrite=overwrite)
        output.begin()
        files = stage(corpus, output)
        if not commit_until_killed(output, files, steps):
            break
        allowed = [None, ["new"] * 2, *[["old"] * 3] * overwrite]
        seen = list(seen_by_readers(out))
        assert all(each in allowed for each in seen), steps
        if steps == 0 and overwrite:
            assert seen == [["old"] * 3] * 3
        assert_finished(copy(corpus, out, overwrite=overwrite))
    assert steps > 6


def commit_until_killed(output, files, steps):
    """Let only so many changes reach the disk. Return whether that cut the commit short."""
    taken = count()

    def mortal(function):
        def call(*arguments, **keywords):
            if next(taken) >= steps:
                raise Killed
            return function(*arguments, **keywords)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "remove"):
            patch.setattr(os, name, mortal(getattr(os, name)))
        patch.setattr(StagedFolder, "_put", mortal(StagedFolder._put))
        try:
            output.commit(files)
        except Killed:
            return True
    return False


def test_a_commit_cut_short_fails_globs_of_compressed_lines_and_our_reader(tmp_path, out):
    for name in "ab":
        put(tmp_path / f"in/k=1/{name}.jsonl.gz", gzip.compress(b'{"text": "a"}\n'))
    corpus = open_corpus(tmp_path / "in")
    output = Output(out, inputs=[corpus])
    output.begin()
    assert commit_until_killed(output, stage(corpus, output), steps=3)
    output.abort()
    assert len(list(out.glob("k=1/[ab].jsonl.gz"))) == 1
    with pytest.raises(duckdb.Error, match="UNFINISHED"):
        duckdb.sql(f"from '{out}/k=1/*.jsonl.gz'").fetchall()
    with pytest.raises(DataError, match="did not finish"):
        open_corpus(out)


def test_files_added_after_a_kill_are_not_taken_for_litter(corpus, out):
    output = Output(out, inputs=[corpus])
    output.begin()
    assert commit_until_killed(output, stage(corpus, output), steps=4)
    put(out / "mine.parquet", {"text": ["precious"]})
    with pytest.raises(OutputError, match="not empty"):
        copy(corpus, out)


def test_files_that_the_client_cannot_see_are_not_committed(corpus, out):
    output = Output(out, inputs=[corpus])
    output.begin()
    files = stage(corpus, output)
    next(out.parent.rglob(files[0].key)).unlink()
    with pytest.raises(OutputError, match="do not share that folder"):
        output.commit(files)
    assert not out.exists()


def test_of_two_runs_into_one_folder_only_the_later_commits(corpus, out):
    first, second = Output(out, inputs=[corpus]), Output(out, inputs=[corpus])
    first.begin()
    files = stage(corpus, first)
    second.begin()
    with pytest.raises(OutputError, match="another run"):
        first.commit(files)
    first.abort()
    second.commit(stage(corpus, second))
    assert_finished(out)


def test_any_file_system_will_do(corpus, tmp_path):
    url = f"memory:/{tmp_path}"
    for _ in range(2):
        copy(corpus, url, overwrite=True)
    assert locate(url).fs.find(url) == [f"{tmp_path}/{name}" for name in NEW]
    assert table_of(open_corpus(url)) == table_of(corpus)


def test_a_staged_folder_holds_files_of_any_kind(out):
    put(out / "old.bin", "old")
    folder = StagedFolder(locate(out), overwrite=True, replaceable=lambda name: ".bin" in name)
    folder.begin()
    files = []
    with folder.create("manifest.json", files) as stream:
        stream.write(b"{}")
    folder.commit(files)
    assert names_in(out.parent) == ["out/manifest.json"]
