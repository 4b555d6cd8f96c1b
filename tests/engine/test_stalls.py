"""A job ends when its cluster cannot work on it, and waits while the cluster still may."""

import logging
import os
import threading
import time
from contextlib import contextmanager

import dask
import pytest
from distributed import Client, Event, LocalCluster, WorkerPlugin

import daskdedup.dataframe as dedup
from daskdedup.engine.private.clusters import kill_workers
from daskdedup.errors import DedupError
from support.jobs import command, corpus, load, save, table_of

TIMEOUT = 1  # second
PLENTY = 10**13  # bytes


@pytest.fixture
def job(tmp_path):
    """Runs a job on the default client, and checks its output."""
    docs = dedup.read_parquet(save(table_of(corpus()), tmp_path / "in", 4))
    dedup.write(dedup.exact(docs), tmp_path / "expected")

    def run(**options):
        with dask.config.set({"daskdedup.stall-timeout": TIMEOUT}):
            dedup.write(dedup.exact(docs, **options), tmp_path / "out")
        assert load(tmp_path / "out") == load(tmp_path / "expected")

    return run


@contextmanager
def connected(workers=1, by_address=False, processes=False, memory_limit="auto"):
    """A cluster and its client, which takes it for a remote one if it connects `by_address`."""
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=processes,
            memory_limit=memory_limit,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster.scheduler_address if by_address else cluster) as client,
    ):
        yield cluster, client


def limit_memory(cluster, limit):
    """Dask pauses a worker that uses more, and resumes it once it does not."""
    for worker in cluster.workers.values():
        worker.memory_manager.memory_limit = limit
    deadline = time.monotonic() + 60
    while len(cluster.scheduler.running) != (len(cluster.workers) if limit == PLENTY else 0):
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("kind", ["local", "remote", "work folder"])
def test_workers_that_stay_paused_end_the_job_and_the_client_stays_usable(job, tmp_path, kind):
    options = {"work_dir": tmp_path / "work"} if kind == "work folder" else {}
    with connected(2, by_address=kind != "local") as (cluster, _):
        limit_memory(cluster, 1)
        with pytest.raises(DedupError, match=r"no progress.*paused the worker.*--memory-limit"):
            job(**options)
        assert not list(tmp_path.glob("out/*"))
        limit_memory(cluster, PLENTY)
        job(**options)


class PauseWithATask(WorkerPlugin):
    """The first worker passes its limit just after it has been given a task."""

    def setup(self, worker):
        self.worker = worker
        worker.state.running = worker.name != 0

    def transition(self, key, start, finish, **_):
        if self.worker.name == 0 and finish == "ready":
            self.worker.memory_manager.memory_limit = 1


@pytest.mark.usefixtures("small_tasks")
def test_a_task_that_no_worker_takes_from_a_paused_one_ends_the_job(job):
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        connected(2) as (_, client),
    ):
        client.register_plugin(PauseWithATask())
        with pytest.raises(DedupError, match="paused the worker"):
            job()


def test_a_paused_worker_is_waited_for_while_it_runs_a_task(job):
    def hold_memory(started):
        started.set()
        time.sleep(4 * TIMEOUT)

    with connected() as (cluster, client):
        other = client.submit(hold_memory, started := Event(client=client))
        started.wait()
        limit_memory(cluster, 1)
        other.add_done_callback(lambda _: limit_memory(cluster, PLENTY))
        job()


@pytest.mark.parametrize("by_address", [False, True])
def test_a_first_worker_is_waited_for_with_one_message(job, caplog, by_address):
    with connected(0, by_address) as (cluster, _):
        caplog.handler.setLevel(logging.NOTSET)
        (later := threading.Timer(3 * TIMEOUT, cluster.scale, [1])).start()
        job()
        later.join()
    assert caplog.messages.count("Waiting for a worker to join the cluster.") == 1


def test_a_local_worker_that_restarts_slowly_is_waited_for(job, tmp_path, caplog):
    (slow := tmp_path / "slow.py").write_text(f"import time; time.sleep({2 * TIMEOUT})")
    with (
        dask.config.set({"distributed.worker.preload": [str(slow)]}),
        connected(processes=True) as (cluster, client),
    ):
        caplog.handler.setLevel(logging.NOTSET)
        os.kill(cluster.workers[0].pid, 9)
        while client.nthreads():
            time.sleep(0.02)
        job()
    assert "Waiting for a worker" not in caplog.text


def test_a_local_cluster_whose_workers_have_all_ended_ends_the_job(job):
    with connected(2) as (cluster, _):
        for worker in cluster.workers.values():
            cluster.sync(worker.close)
        with pytest.raises(DedupError, match="All workers of the local cluster have ended"):
            job()


def test_remote_workers_that_need_more_than_their_limit_to_start_end_the_job(job):
    with connected(by_address=True, processes=True, memory_limit="1MB") as (cluster, _):
        with pytest.raises(DedupError, match=r"die.* again and again.*--memory-limit"):
            job()
        kill_workers(cluster)


# A preload script. The first worker crashes at its first task, and all later ones as they start.
CRASH = """
import os
if os.path.exists("crashed"):
    os._exit(1)

def crash(**_):
    open("crashed", "w").close()
    os._exit(1)

def dask_setup(worker):
    worker.stream_handlers["compute-task"] = crash
"""


@pytest.mark.parametrize(
    ("limit", "preload", "cause"),
    [
        ("1MB", "", "--memory-limit"),
        ("1GB", CRASH, "die again and again before they can run a task"),
        ("1GB", "import os; os._exit(1)", "could not be started"),
    ],
    ids=["limit below an idle worker", "crash at each restart", "crash at the first start"],
)
def test_the_command_ends_with_one_line_if_its_workers_cannot_live(tmp_path, limit, preload, cause):
    save(table_of(corpus()), tmp_path / "in")
    (tmp_path / "preload.py").write_text(preload)
    (scratch := tmp_path / "scratch").mkdir()
    settings = {
        "DASK_DASKDEDUP__STALL_TIMEOUT": f"{TIMEOUT}s",
        "DASK_DISTRIBUTED__WORKER__PRELOAD": "['preload.py']",
        "TMPDIR": scratch,
    }
    result = command(
        *("exact", "in", "-o", "out", "-q", "--workers", 1, "--memory-limit", limit),
        cwd=tmp_path,
        env=os.environ | settings,
    )
    [error] = result.stderr.splitlines()
    assert error.startswith("Error: ") and cause in error
    assert (result.returncode, os.listdir(scratch), (tmp_path / "out").exists()) == (1, [], False)
