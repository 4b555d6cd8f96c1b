"""Only a job's first pass, and at most its last, read the files."""

import gzip
import json
import os
import subprocess
import sys
import time
from glob import glob
from pathlib import Path

import dask
import pytest

import daskdedup as dedup
from daskdedup.dataframe import caching
from daskdedup.engine.scan import column_cache
from daskdedup.engine.stages.languages import SAMPLED_PARTITIONS
from daskdedup.files.formats.json_records import JsonRecords
from daskdedup.files.read.partitions import FilePartition
from support.cluster import Cluster, ReadLog
from support.jobs import corpus, load, save, table_of
from support.sizes import no_cache

pytestmark = pytest.mark.usefixtures("small_tasks")

FILES = 8
RECIPE = [
    {"method": "exact", "keep": "max:score"},
    {"method": "minhash", "keep": "longest"},
    "lines",
    {"method": "substrings", "min_bytes": 50},
]
# Stops when it has computed all, while its cache is still there.
HANGING_JOB = """
import sys, dask, distributed
from daskdedup.dataframe import job

job.summarize = lambda *_: print(flush=True) or input()
with distributed.Client(sys.argv[1]), dask.config.set({"daskdedup.cache-spare": "1MB"}):
    job.Job(sys.argv[2], ["exact", "minhash"]).run()
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(column_cache, "_memory_disks", set)  # tmp_path may lie on one
    save(table_of(corpus(), score=range(300), other=["x"] * 300), "in", FILES)
    (folder := tmp_path / "scratch").mkdir()
    with dask.config.set({"temporary-directory": str(folder), "daskdedup.cache-spare": "1MB"}):
        yield folder


@pytest.fixture
def reads(monkeypatch):
    log, read = [], FilePartition.read
    monkeypatch.setattr(FilePartition, "read", lambda *given: log.append(1) or read(*given))
    return log


def job(name, source="in", **options):
    options |= {"removed": f"{name}-removed", "explain": True, "id_column": "id"}
    dedup.Job(source, RECIPE, output=name, count_column="score", **options).run()
    return load(name), load(f"{name}-removed")


@pytest.mark.parametrize(("share", "times"), [(0.2, 1), (0, 2)], ids=["small", "large"])
def test_any_recipe_reads_its_files_at_most_twice(reads, scratch, monkeypatch, share, times):
    with no_cache():
        expected = job("expected")
    assert len(reads) > 10 * FILES
    reads.clear()
    monkeypatch.setattr(caching, "WHOLE_SHARE", share)
    assert (job("out"), len(reads), os.listdir(scratch)) == (expected, times * FILES, [])


def test_the_sample_of_scripts_is_read_once_and_into_the_cache(reads):
    dedup.Job("in", ["exact", "sentences"], output="out").run()
    assert len(reads) == FILES
    reads.clear()
    with no_cache():
        dedup.Job("in", ["sentences"]).run()
    assert len(reads) == SAMPLED_PARTITIONS + 2 * FILES


def test_idle_threads_do_not_start_a_second_pass_before_the_cache_is_full(reads, monkeypatch):
    read = FilePartition.read
    monkeypatch.setattr(FilePartition, "read", lambda *given: time.sleep(0.1) or read(*given))
    with dask.config.set(num_workers=3 * FILES):
        job("out")
    assert len(reads) == FILES


def test_scores_and_ids_in_json_need_no_pass_to_find_their_types(tmp_path, monkeypatch):
    rows = [{"id": n, "meta": {"score": s}, "text": "a"} for n, s in enumerate([9, None, 10.5, 10])]
    for name, some in ("a", rows[:2]), ("b", rows[2:]):
        (tmp_path / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in some))
    monkeypatch.setattr(JsonRecords, "_types", None)  # which would read every file
    steps = [{"method": "exact", "keep": "max:meta.score", "id_column": "id"}]
    dedup.Job("*.jsonl", steps, output="out", removed="gone", explain=True, report="r.html").run()
    assert [json.loads(line) for line in (tmp_path / "out/b.jsonl").open()] == rows[2:3]
    assert {json.loads(line)["dedup_match"] for line in (tmp_path / "gone/a.jsonl").open()} == {"2"}


def test_a_cache_that_runs_out_of_room_changes_nothing(reads, monkeypatch):
    expected, answers = job("expected"), iter([True] * 8)
    reads.clear()
    monkeypatch.setattr(column_cache.CacheFolder, "has_room", lambda *_: next(answers, False))
    assert job("out") == expected
    assert 2 * FILES < len(reads) < 10 * FILES


def test_the_cache_leaves_room_for_what_the_job_will_write(tmp_path):
    folder = column_cache.CacheFolder(str(tmp_path / "a"), 0, {str(tmp_path / "b/c"): 10**18})
    assert not folder.has_room(1)
    assert column_cache.CacheFolder(str(tmp_path / "a"), 0).has_room(1)


def test_an_error_in_a_cached_row_names_its_line(tmp_path):
    rows = [{"text": "a", "n": 1}, {"text": "b", "n": -1}]
    lines = "\n\n".join(map(json.dumps, rows))
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    with pytest.raises(dedup.DataError, match=r"a\.jsonl\.gz, line 3: 'n' has '-1'"):
        dedup.Job("a.jsonl.gz", ["exact", "minhash"], count_column="n", output="out").run()


def test_workers_with_their_own_disks_get_the_partitions_that_they_have(tmp_path):
    expected = job("expected")
    with Cluster() as cluster, dask.config.set(scheduler=cluster.client):
        cluster.client.register_plugin(log := ReadLog(tmp_path / "reads", files=True))
        assert job(f"{tmp_path}/out", f"{tmp_path}/in") == expected
        assert not cached_on(cluster)
    assert log.take() <= 3 * FILES


def test_the_workers_caches_go_when_their_client_is_killed():
    with Cluster() as cluster:
        arguments = [sys.executable, "-c", HANGING_JOB, cluster.address, os.path.abspath("in")]
        with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
            client.stdout.readline()
            assert any(path.is_file() for path in cached_on(cluster))
            client.kill()
        deadline = time.monotonic() + 30
        while cached_on(cluster) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not cached_on(cluster)


def cached_on(cluster):
    """The caches' folders and files on all workers."""
    folders = cluster.client.run(lambda dask_worker: dask_worker.local_directory).values()
    return [
        Path(path) for each in folders for path in glob(f"{each}/daskdedup*/**", recursive=True)
    ]
