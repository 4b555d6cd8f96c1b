"""Clusters whose workers come and go, share no disk, lack the package or cannot write."""

import os
import resource
import time

import dask
import numpy as np
import psutil
import pytest
from distributed import Client

import daskdedup.dataframe as dedup
from daskdedup.cli.compute import Compute
from daskdedup.engine.shuffle.mapping import allocate
from daskdedup.errors import DedupError
from support.cluster import Cluster, ReadLog
from support.jobs import command, corpus, load, local_cluster, save, table_of

pytestmark = pytest.mark.usefixtures("small_tasks")

FILES = 20


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def docs(tmp_path):
    return dedup.read_parquet(save(table_of(corpus()), tmp_path / "in", FILES))


def test_without_a_work_folder_the_blocks_wait_in_the_outputs_staging_folder(
    cluster, docs, tmp_path
):
    job, seen = dedup.exact(docs, keep="longest"), []
    dedup.write(job, tmp_path / "expected")
    abandoned = tmp_path / ".out.daskdedup-staging/files/daskdedup-0/blocks/sign"
    abandoned.mkdir(parents=True)
    (abandoned / "0").write_bytes(b"of a killed run")

    def progress(stage, share):
        seen.extend(tmp_path.glob(".out*/files/*/blocks/exact-*") if stage == "write" else ())

    with dask.config.set(scheduler=cluster.client):
        dedup.write(job, tmp_path / "out", progress=progress)
    assert seen and load(tmp_path / "out") == load(tmp_path / "expected")
    assert sorted(os.listdir(tmp_path)) == ["expected", "in", "out"]
    assert sorted(os.listdir(tmp_path / "out")) == sorted(os.listdir(tmp_path / "expected"))


def test_without_an_output_the_blocks_travel_between_the_workers(cluster, docs):
    with dask.config.set(scheduler=cluster.client):
        assert dedup.write(dedup.exact(docs, keep="longest"))["documents_out"] == len(set(corpus()))
        assert dedup.exact(docs).to_bag().count().compute() == len(set(corpus()))


def test_a_large_array_stays_within_a_workers_memory_limit():
    def fill_and_add():
        array, process, most = allocate((2**26,), np.int64), psutil.Process(), 0
        for part in np.split(array, 64):
            part.fill(3)
            time.sleep(0.005)
            most = max(most, process.memory_info().rss)
        return int(array.sum()), most

    with (
        local_cluster(memory_limit="500MB") as workers,
        Client(workers, set_as_default=False) as client,
    ):
        total, most = client.submit(fill_and_add).result()
    assert (total, most < 400e6) == (3 * 2**26, True)


def test_a_lost_worker_costs_only_the_task_that_it_was_running(cluster, docs, tmp_path):
    dedup.write(dedup.exact(docs), tmp_path / "expected")
    cluster.client.register_plugin(log := ReadLog(tmp_path / "reads"))
    kills = [(stage, share) for stage in ("exact: sign", "write") for share in (0.3, 0.6)]

    def progress(stage, share):
        if kills and stage == kills[0][0] and share >= kills[0][1]:
            del kills[0]
            cluster.replace_oldest_worker()

    with dask.config.set(scheduler=cluster.client):
        job = dedup.exact(docs, work_dir=tmp_path / "work")
        dedup.write(job, tmp_path / "out", progress=progress)
    assert (kills, load(tmp_path / "out")) == ([], load(tmp_path / "expected"))
    # A worker may also have finished a task or two of which it had not yet told the scheduler.
    assert 2 * docs.npartitions <= log.take() <= 2 * docs.npartitions + 4 * 3


def test_a_scheduler_without_the_package_is_named(cluster, docs, tmp_path):
    def hide(hidden):
        import sys

        if hidden:
            sys.modules["hidden"], sys.modules["daskdedup"] = sys.modules["daskdedup"], None
        else:
            sys.modules["daskdedup"] = sys.modules.pop("hidden")

    cluster.client.run_on_scheduler(hide, True)
    try:
        with (
            dask.config.set(scheduler=cluster.client),
            pytest.raises(DedupError, match="not installed on the scheduler"),
        ):
            dedup.write(dedup.exact(docs), tmp_path / "out")
    finally:
        cluster.client.run_on_scheduler(hide, False)


def test_the_command_prints_the_dashboards_address(cluster, run):
    status, printed = run(f"exact in --dry-run --scheduler {cluster.address}")
    assert (status, f"Dashboard: {cluster.client.dashboard_link}\n" in printed) == (0, True)


def test_a_full_scratch_disk_under_workers_is_a_short_error(tmp_path):
    save(table_of([f"text {i}" for i in range(50_000)]), tmp_path / "in")
    result = command(
        *("exact", "in", "-o", "out", "--workers", "1", "-q"),
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, 2**19)),
    )
    [error] = result.stderr.splitlines()
    assert error.startswith("Error: Cannot write scratch") and "DASK_TEMPORARY_DIRECTORY" in error
    assert (result.returncode, os.listdir(tmp_path)) == (1, ["in"])


@pytest.mark.parametrize("options", ["", "--workers 2"])
def test_a_scratch_folder_that_cannot_be_made_is_a_short_error(run, options):
    with dask.config.set({"temporary-directory": "in/0000.parquet/scratch"}):
        status, printed = run(f"exact in -o out -q {options}")
    assert (status, printed.count("\n"), "DASK_TEMPORARY_DIRECTORY" in printed) == (1, 1, True)


@pytest.mark.parametrize(
    ("cores", "gigabytes", "expected"),
    [(8, 100, (None, None)), (64, 1, (None, None)), (64, 100, (8, 8)), (12, 100, (2, 6))],
)
def test_many_cores_get_processes_for_a_large_input(monkeypatch, cores, gigabytes, expected):
    monkeypatch.setattr("dask.system.CPU_COUNT", cores)
    compute = Compute().for_job(gigabytes * 10**9, holds_gil=False)
    assert (compute.workers, compute.threads) == expected
