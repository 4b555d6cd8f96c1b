import ctypes
import gzip
import os
import pickle
import shutil
import signal
import stat
import subprocess
import threading
from dataclasses import replace

import datasets
import duckdb
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.arrow import ArrowFSWrapper
from fsspec.implementations.memory import MemoryFileSystem

from daskdedup.errors import DataError, OutputError
from daskdedup.files.commit import replacement
from daskdedup.files.commit.fence import FolderFence
from daskdedup.files.commit.interrupts import CommitState, commit_state
from daskdedup.files.commit.lease import Timing
from daskdedup.files.commit.markers import MARKER, markers_for
from daskdedup.files.commit.transaction import Commit, Finished
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.storage.location import Location, locate
from support.faults import fail, forked, kill
from support.files import commit, put
from support.folders import NEW, OLD, content_of, folder_at, no_work, stage, write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def interrupt(url, content=NEW, **keywords):
    """Write, and fail to move the last file."""

    def move(self, source, tree, name, size, move=FolderFence.move):
        if name == max(content):
            fail()
        move(self, source, tree, name, size)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FolderFence, "move", move)
        write(url, content, **keywords)


@pytest.fixture
def interrupted(out):
    write(out, OLD)
    with pytest.raises(OutputError, match=r"Input/output error\. The work is finished and kept"):
        interrupt(out, overwrite=True)
    return out


def test_the_same_job_completes_a_commit_and_says_so(interrupted, caplog):
    write(interrupted, then=no_work)
    assert content_of(interrupted) == NEW
    assert "from the finished work of an earlier run" in caplog.text


def test_another_job_needs_overwrite_and_destroys_nothing_until_it_has_finished(
    interrupted, caplog
):
    with pytest.raises(OutputError, match=r"interrupted.*Run that command again.*--overwrite"):
        write(interrupted, job="another", then=no_work)
    with pytest.raises(OSError):
        write(interrupted, OLD, job="another", overwrite=True, then=fail)
    assert "which this job will replace" in caplog.text
    write(interrupted, then=no_work)
    assert content_of(interrupted) == NEW


def test_another_job_replaces_an_interrupted_commit_without_a_trace(interrupted):
    write(interrupted, {"c.bin": b"c"}, job="another", overwrite=True)
    assert os.listdir(interrupted) == ["c.bin"]


@pytest.mark.parametrize("damage", ["journal", "stage"])
def test_a_commit_that_cannot_be_completed_is_not_begun(interrupted, damage):
    if damage == "journal":
        for journal in (*interrupted.glob(f"{MARKER}-*"), *interrupted.glob(".*/journal")):
            put(journal, journal.read_bytes().replace(b"b.bin", b"c.bin"))
    else:
        shutil.rmtree(folder_at(interrupted).staging.path)
    with pytest.raises(OutputError, match="cannot complete it"):
        write(interrupted, then=no_work)
    write(interrupted, overwrite=True)
    assert content_of(interrupted) == NEW


@pytest.mark.parametrize("name", [".DS_Store", "sub/._b.bin", "notes.txt"])
def test_a_stray_file_stays_and_costs_no_work(out, name):
    write(out, then=lambda: put(out / name, b"stray"))
    assert content_of(out) == NEW | {name: b"stray"}


def test_a_desktops_litter_does_not_stop_a_job(out):
    put(out / ".DS_Store", b"stray")
    write(out)
    assert content_of(out) == NEW | {".DS_Store": b"stray"}


@pytest.mark.parametrize("name", ["mine.bin", "a.bin", "a.bin/notes.txt", "sub"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_file_in_the_way_is_kept_and_so_is_the_work(out, name, overwrite):
    with pytest.raises(OutputError, match=r"appeared during the job.*Move it.*same command"):
        write(out, overwrite=overwrite, then=lambda: put(out / name, b"precious"))
    assert content_of(out) == {name: b"precious"}
    with pytest.raises(OutputError, match="appeared during the job"):
        write(out, then=no_work)
    (out / name).unlink()
    write(out, then=no_work)
    assert content_of(out) == NEW


@pytest.mark.parametrize("name", ["a.bin/part-0.bin", "a.bin/deep/.DS_Store", "a.bin/empty/"])
def test_a_folder_gives_way_to_a_file_and_back(out, name):
    (out / name).mkdir(parents=True) if name.endswith("/") else put(out / name, b"old")
    write(out, overwrite=True)
    assert content_of(out) == NEW
    write(out, {"a.bin/c.bin": b"c"}, overwrite=True)
    assert content_of(out) == {"a.bin/c.bin": b"c"}


def test_two_files_of_one_name_leave_the_old_output(out):
    write(out, OLD)
    with pytest.raises(OutputError, match="Two files would be"):
        write(out, {"a.bin": b"", "a.bin/b.bin": b""}, overwrite=True)
    assert content_of(out) == OLD


def test_a_folder_that_may_not_be_changed_is_refused_before_the_work(out, monkeypatch):
    write(out)
    monkeypatch.setattr(os, "access", lambda path, _: not path.endswith("sub"))  # root may do all
    with pytest.raises(OutputError, match=r"may not change .*sub"):
        write(out, overwrite=True, then=no_work)
    assert content_of(out) == NEW


def test_anothers_file_in_a_sticky_folder_is_refused_before_the_work(out, monkeypatch):
    write(out)
    out.chmod(0o1777)
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(OutputError, match=r"may not change .*a\.bin"):
        write(out, overwrite=True, then=no_work)


@pytest.mark.parametrize("mounted", [".", "sub"])
def test_a_bind_mount(out, tmp_path, mounted):
    (disk := tmp_path / "disk").mkdir()
    (out / mounted).mkdir(parents=True)

    def in_a_mount_namespace():
        private = ["mount", "--make-rprivate", "/"]
        if ctypes.CDLL(None).unshare(0x20000) or subprocess.call(private):  # CLONE_NEWNS
            return 77
        subprocess.check_call(["mount", "--bind", disk, out / mounted])
        write(out, OLD | NEW)
        write(out, overwrite=True)
        assert content_of(out) == NEW
        assert locate(disk).holds(locate(out / mounted / "new"))
        return 0

    if (status := forked(in_a_mount_namespace)) == 77:
        pytest.skip("needs the right to mount")
    assert status == 0


def test_files_get_the_group_of_a_setgid_folder(out):
    groups = {*os.getgroups(), *[12345] * (os.getuid() == 0)} - {os.getgid()}
    if not groups:
        pytest.skip("needs a second group")
    out.mkdir()
    os.chown(out, -1, group := min(groups))
    out.chmod(0o770 | stat.S_ISGID)
    write(out)
    assert {path.stat().st_gid for path in (out, *out.rglob("*"))} == {group}


@pytest.mark.parametrize("resumable", [False, True])
def test_files_that_the_client_cannot_see_are_not_committed(out, resumable):
    folder = folder_at(out)
    with pytest.raises(OutputError, match=r"do not share that folder: [^.]*\.$"):
        write(out, then=lambda: shutil.rmtree(f"{folder.staging}/files"), resumable=resumable)
    assert os.listdir(out.parent) == []


def test_readers_do_not_see_the_stage(out, tmp_path):
    put(out / "a.parquet", {"text": ["old"]})
    new = put(tmp_path / "new.parquet", {"text": ["new"]}).read_bytes()

    def read():
        assert pq.read_table(out)["text"].to_pylist() == ["old"]
        assert duckdb.sql(f"from '{out}/**/*.parquet'").fetchall() == [("old",)]
        options = {"split": "train", "streaming": True, "cache_dir": tmp_path / "cache"}
        for source in ({"path": str(out)}, {"path": "parquet", "data_dir": str(out)}):
            assert list(datasets.load_dataset(**source, **options)) == [{"text": "old"}]

    write(out, {"b.parquet": new}, overwrite=True, then=read)


def test_markers_fail_globs_of_compressed_lines_and_our_reader(out):
    lines = gzip.compress(b'{"text": "a"}\n')
    with pytest.raises(OutputError):
        interrupt(out, {f"k=1/part-{n}.jsonl.gz": lines for n in range(2)})
    for pattern in ("*.jsonl.gz", "part-*.jsonl.gz"):
        with pytest.raises(duckdb.Error, match="UNFINISHED"):
            duckdb.sql(f"from '{out}/k=1/{pattern}'").fetchall()
        with pytest.raises(DataError, match="did not finish"):
            open_corpus(f"{out}/k=1/{pattern}")


def test_there_is_a_marker_for_each_split_and_not_for_each_file():
    names = [f"data/{split}-{n:05}-of-00100.parquet" for split in ("de", "fr") for n in range(100)]
    assert markers_for([*names, "data/a.parquet", "data/b.parquet"]) == {
        f"data/{prefix}{MARKER}.parquet"
        for prefix in ("", "de-00000-of-00100.", "fr-00000-of-00100.")
    }


@pytest.mark.parametrize("signals", [1, 2])
def test_one_interrupt_waits_for_the_commit_and_a_second_does_not(out, monkeypatch, signals):
    def interrupted(self, moved, step=replacement.Replacement.replace):
        for _ in range(signals):
            signal.raise_signal(signal.SIGINT)
        step(self, moved)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(replacement.Replacement, "replace", interrupted)
        write(out)
    assert commit_state.get() is (CommitState.COMPLETE if signals == 1 else CommitState.PENDING)
    if signals == 2:
        write(out, then=no_work)
    assert content_of(out) == NEW
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_remote_commit_shows_its_progress(tmp_path):
    updates = []
    write(f"memory:/{tmp_path}", progress=lambda *update: updates.append(update))
    assert updates == [("commit", 0.5), ("commit", 1.0)]


def test_a_file_server_whose_rmdir_takes_the_content_too(out, tmp_path):
    """fsspec reaches HDFS through this wrapper."""
    fs = ArrowFSWrapper(pyarrow.fs.LocalFileSystem())
    texts = {"summary": Location(fs, str(tmp_path / "summary"))}
    for content in (OLD | {"sub/[c].bin": b"c"}, NEW):
        folder = folder_at(Location(fs, str(out)), overwrite=True)
        with Commit([folder], job="job", text_files=texts) as running:
            running.finish(Finished([stage(folder, content)], texts={"summary": min(content)}))
        assert content_of(out) == content
    assert sorted(os.listdir(tmp_path)) == ["out", "summary"]


def test_a_commit_works_in_any_thread(out):
    (thread := threading.Thread(target=write, args=[out])).start()
    thread.join()
    assert content_of(out) == NEW


def test_without_a_folder_only_the_texts_are_written(tmp_path):
    finished, files = Finished([], {"n": 1}, {"a": "text"}), {"a": locate(tmp_path / "a.txt")}
    with Commit([], job="job", text_files=files) as running:
        assert running.resume() is None
        assert running.finish(finished) == {"n": 1}
    assert content_of(tmp_path) == {"a.txt": b"text"}


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("action", [fail, kill])
@pytest.mark.parametrize(("job", "resumable"), [("job", True), ("job", False), ("another", True)])
def test_only_the_same_resumable_job_finds_what_was_staged(
    tmp_path, exists, action, job, resumable
):
    out = tmp_path / "data/out"
    if exists:
        out.mkdir(parents=True)
    folder, record = folder_at(out), tmp_path / "record"

    def first_run():
        put(record, pickle.dumps((stage(folder), folder.identity())))
        action()

    assert forked(lambda: commit(folder, first_run, resumable=True))
    earlier, identity = pickle.loads(record.read_bytes())

    def second_run():
        found = [os.path.exists((folder.staging / file.key).path) for file in earlier]
        found.append(folder.identity() == identity)
        assert found == [job == "job" and resumable] * 3
        return earlier if all(found) else stage(folder)

    commit(folder, second_run, job=job, resumable=resumable)
    assert content_of(out.parent) == {f"out/{name}": data for name, data in NEW.items()}


class SlowCopies(MemoryFileSystem):
    """As on Azure, a copy is an empty object at first, and fails if its source goes before then."""

    protocol = "slowcopies"
    async_impl = True
    cachable = False

    def __init__(self, listings):
        super().__init__()
        self.store, self.pseudo_dirs, self.pending, self.listings = {}, [""], [], listings

    def cp_file(self, source, target):
        self.pipe_file(target, b"")
        self.pending.append((source, target))

    def info(self, path, **keywords):
        """Whoever waits for a single file sees its copy finish at the second look."""
        info = super().info(path, **keywords)
        for source, target in list(self.pending):
            if target == path and not target.endswith(".bin"):
                self.pending.remove((source, target))
                self.pipe_file(target, self.cat_file(source))
        return info

    def find(self, *arguments, **keywords):
        if any(target.endswith(".bin") for _, target in self.pending):
            self.listings -= 1
        while self.listings <= 0 and self.pending:
            source, target = self.pending.pop()
            if source in self.store:
                self.pipe_file(target, self.cat_file(source))
        return super().find(*arguments, **keywords)


@pytest.mark.parametrize("listings", [3, 10**9])
def test_staged_files_stay_until_their_copies_are_whole(listings):
    out = replace(locate("memory://out"), fs=SlowCopies(listings))
    out.fs.pipe({f"/out/{name}": data for name, data in OLD.items()})
    if listings > 3:
        with pytest.raises(OutputError, match=r"a\.bin was not stored whole.*kept"):
            write(out, overwrite=True, timing=Timing(copy=0.2))
        out.fs.listings = 0
        write(out, then=no_work)
    else:
        write(out, overwrite=True)
    assert out.fs.cat(out.fs.find("/")) == {f"/out/{name}": data for name, data in NEW.items()}
