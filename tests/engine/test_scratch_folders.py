"""Where scratch data lies, and that a later run removes a dead run's and no other."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import dask
import pytest
from distributed import Client

import daskdedup.dataframe as dedup
from daskdedup.engine.shuffle.run_folders import new_name
from support.files import put
from support.jobs import corpus, local_cluster, save, table_of

# Says when its shuffle is on disk, and then stands still until it is killed.
HALTED = """
import sys, time, dask, distributed
from glob import glob
from dask.callbacks import Callback
import daskdedup.dataframe as dedup

def halt(*_):
    print("halted", flush=True)
    time.sleep(600)

if __name__ == "__main__":
    kind, docs = sys.argv[1], dedup.read_parquet("in")
    if kind == "processes":
        with Callback(posttask=lambda *_: glob("scratch/daskdedup-*/*") and halt()):
            dedup.exact(docs).compute(scheduler="processes", num_workers=1)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    client = distributed.Client(processes=False, **local)
    if kind == "work folder":  # a frame from another reader cannot be resumed from
        frame = dedup.exact(dask.dataframe.read_parquet("in"), work_dir="work")
    else:
        frame = dedup.exact(docs)
    dedup.write(frame, "halted", progress=lambda stage, _: stage == "write" and halt())
"""


@pytest.fixture
def docs(tmp_path):
    return dedup.read_parquet(save(table_of(corpus()), tmp_path / "in", 3))


@pytest.fixture
def scratch(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    with dask.config.set({"temporary-directory": str(folder)}):
        yield folder


def name_of_a_dead_run():
    code = "from daskdedup.engine.shuffle.run_folders import new_name; print(new_name())"
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip()


@pytest.mark.parametrize("kind", ["processes", "local cluster", "work folder"])
def test_a_later_run_removes_a_runs_folder_only_once_it_is_dead(docs, scratch, tmp_path, kind):
    put(tmp_path / "halted.py", HALTED)
    parent = tmp_path / "work" if kind == "work folder" else scratch

    def files_after_a_job():
        dedup.Job(tmp_path / "in", "exact", work_dir=tmp_path / "work", dry_run=True).run()
        return [path for path in parent.glob("daskdedup-*/**/*") if path.is_file()]

    with ExitStack() as stack:
        line, settings = [sys.executable, "halted.py", kind], os.environ | {"TMPDIR": scratch}
        other = subprocess.Popen(
            line, cwd=tmp_path, env=settings, stdout=subprocess.PIPE, start_new_session=True
        )
        stack.enter_context(other)
        stack.callback(os.killpg, other.pid, signal.SIGKILL)
        assert other.stdout.readline() == b"halted\n"
        other.send_signal(signal.SIGSTOP)
        assert files_after_a_job()
    assert files_after_a_job() == list(parent.glob("daskdedup-*")) == []


def test_nothing_but_a_dead_runs_own_folder_is_removed(docs, scratch, tmp_path):
    dead = name_of_a_dead_run()
    _, owner, pid, _ = dead.split("-")
    others = [
        new_name(),
        f"daskdedup-{'0' * 16}-{pid}-{'1' * 16}",  # of another machine, container or user
        f"{dead}.copy",
        "daskdedup-notes",
    ]
    kept = [put(scratch / name / "block", "x") for name in others]
    kept.append(put(scratch / f"daskdedup-{owner}-{pid}-{'2' * 16}", "a file"))
    kept.append(put(tmp_path / "mine/data", "x"))
    (scratch / f"daskdedup-{owner}-{pid}-{'3' * 16}").symlink_to(tmp_path / "mine")
    put(scratch / dead / "blocks/a", "x")
    (scratch / dead / "link").symlink_to(tmp_path / "mine")
    dedup.exact(docs).compute()
    assert not (scratch / dead).exists()
    assert all(path.exists() for path in kept)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to another user")
def test_root_leaves_another_users_folder_alone(docs, scratch):
    block = put(scratch / name_of_a_dead_run() / "block", "x")
    os.chown(block.parent, 12345, 12345)
    dedup.exact(docs).compute()
    assert block.exists()


def test_a_dead_runs_folder_is_removed_from_a_work_folder_on_s3(docs, tmp_path, s3):
    work, dead, live = f"{s3.bucket()}/work", name_of_a_dead_run(), new_name()
    for name in (dead, live):
        s3.fs.pipe_file(f"{work}/{name}/blocks/a", b"x")
    options = {"work_dir": work, "storage_options": s3.options}
    dedup.Job(tmp_path / "in", "exact", dry_run=True, **options).run()
    s3.fs.invalidate_cache()
    assert [s3.fs.exists(f"{work}/{name}/blocks/a") for name in (dead, live)] == [False, True]


@pytest.mark.parametrize("by_address", [False, True], ids=["local cluster", "remote cluster"])
def test_scratch_data_lies_in_the_workers_local_directory(docs, scratch, tmp_path, by_address):
    given, seen = tmp_path / "given", set()

    def look(*_):
        """Blocks are files with names, or files without that the workers hold open."""
        seen.update(tmp_path.glob("*/daskdedup-*/blocks/*"))
        for nanny in cluster.workers.values():
            for link in Path(f"/proc/{nanny.pid}/fd").iterdir():
                with suppress(OSError):
                    if (path := link.readlink()).name.endswith("(deleted)"):
                        seen.add(path)

    with local_cluster(local_directory=str(given)) as cluster:
        target = cluster.scheduler_address if by_address else cluster
        with Client(target, set_as_default=False) as client, dask.config.set(scheduler=client):
            dedup.write(dedup.exact(docs), progress=look)  # an output would hold the blocks
    places = {path.relative_to(tmp_path).parts[0] for path in seen if tmp_path in path.parents}
    assert places == {"given"}
