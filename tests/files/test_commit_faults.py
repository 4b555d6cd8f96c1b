"""A failure, a kill and a pause past the lease, at every file operation of a commit in turn.

The suite tries every failure and kill on a disk, and a sample of the rest. `make faults` tries all.
"""

import json
import os
import random
import re
import shutil
import signal
from collections import Counter
from contextlib import suppress
from functools import cache, partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import dask.dataframe as dd
import datasets
import duckdb
import pyarrow.parquet as pq
import pytest

import daskdedup.dataframe as dedup
from daskdedup.dataframe.job import begin
from daskdedup.errors import OutputError
from daskdedup.files.commit.fence import SENTINEL
from daskdedup.files.commit.markers import JOURNAL_MARKER, MARKER
from support.faults import IMPATIENT, UNAWARE, Elsewhere, Fault, fail, forked, kill, pause
from support.files import put

# Each version has a name that the other lacks, and one that both have.
INPUTS = {
    "old": ["train-0.parquet", "train-1.parquet"],
    "new": ["train-1.parquet", "x/train-2.parquet"],
}
EVERY_FAULT = bool(os.environ.get("EVERY_FAULT"))
FOLDERS = ("out", "removed", "index")
CHECKSUM = re.compile("[0-9a-f]{16}")
FINISHED, FAILED, UNTOUCHED, LOST = range(4)

DUCKDB = duckdb.connect(config={"threads": 1})  # a connection takes longer than a read
READERS = [
    lambda path: pq.read_table(path)["text"].to_pylist(),
    lambda path: dd.read_parquet(path)["text"].compute(),
    lambda path: DUCKDB.sql(f"from '{path}/**/*.parquet'").fetchnumpy()["text"],
    lambda path: [row["text"] for row in datasets.load_dataset(path, streaming=True)["train"]],
    lambda path: dedup.read_parquet(path)["text"].compute(),
]


class Disk:
    options = None

    def __init__(self, folder):
        self.root = folder

    def load(self):
        files = (path for path in self.root.rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.read_bytes() for path in files}

    def restore(self, files):
        shutil.rmtree(self.root, ignore_errors=True)
        for name, data in files.items():
            put(self.root / name, data)

    def watch(self, fault):
        return fault.on_disk(self.root)


class Bucket:
    def __init__(self, s3):
        self.root, self.options, self.fs = s3.bucket(), s3.options, s3.fs
        self._contents = {}  # by ETag

    def load(self):
        tags = {path: info["ETag"] for path, info in self.fs.find(self.root, detail=True).items()}
        for path, tag in tags.items():
            if tag not in self._contents:
                self._contents[tag] = self.fs.cat_file(path)
        self._files = {path.partition("/")[2]: self._contents[tag] for path, tag in tags.items()}
        return self._files

    def restore(self, files):
        """Undo the changes that the last `load` saw."""
        if extra := self._files.keys() - files.keys():
            self.fs.rm([f"{self.root}/{name}" for name in extra])
        changed = files.items() - self._files.items()
        self.fs.pipe({f"{self.root}/{name}": data for name, data in changed})

    def watch(self, fault):
        return fault.on_s3()


@pytest.fixture(autouse=True)
def quiet(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "fsync", lambda _: None)  # a kill is no power cut
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    with dask.config.set(scheduler="sync"):
        yield


class Job:
    def __init__(self, folder, version, store):
        for name in INPUTS[version]:
            put(folder / version / name, {"text": [f"{version} {name}"] * 2})
        self.frame, self.store = dedup.exact(dedup.read_parquet(folder / version)), store

    def run(self, overwrite, timing=UNAWARE):
        """Return whether it computed anything. It sends no heartbeats, which would be counted."""
        root, progress = self.store.root, []
        job = dedup.Job(
            self.frame,
            output=f"{root}/out",
            removed=f"{root}/removed",
            save_index=f"{root}/index",
            summary=f"{root}/summary.json",
            overwrite=overwrite,
            storage_options=self.store.options,
        )
        with begin(job, lambda *update: progress.append(update), timing) as run:
            self.summary = run.finish()
        return any(stage != "commit" for stage, _ in progress)

    def run_with(self, fault, overwrite):
        def run():
            try:
                with self.store.watch(fault):
                    self.run(overwrite)
            except OutputError as error:
                return LOST if "lost its lease" in str(error) else FAILED
            return FINISHED if fault.reached else UNTOUCHED

        return forked(run) if fault.action is kill else run()


def within(files, folder):
    return {name: data for name, data in files.items() if name.startswith(f"{folder}/")}


def is_recorded(files):
    names = (name.rpartition("/")[2] for name in files)
    return any(name == "journal" or JOURNAL_MARKER.fullmatch(name) for name in names)


def numbers(stride):
    return count() if stride == 1 or EVERY_FAULT else count(9, stride)


def without_random_parts(file):
    name, data = file
    return re.sub(r"/run-.*|[0-9a-f]{16}", "", name), data if name.endswith(".parquet") else None


def data_of(files):
    return {name: data for folder in FOLDERS for name, data in within(files, folder).items()}


@cache
def read(files):
    """What the readers that succeed make of a folder with these files."""
    seen = set()
    with TemporaryDirectory() as folder:
        for name, data in files:
            put(Path(folder, "data", name), data)
        for reader in READERS:
            with suppress(Exception):
                seen.add(tuple(sorted(reader(f"{folder}/data"))))
    return seen


def readable(files):
    """Each folder's content as a reader would take it, for all readers that do not fail."""
    seen = set()
    for folder in ("out", "removed"):
        # A marker's text and the checksum in its name are new in each run, and matter to no reader.
        content = {
            CHECKSUM.sub("0" * 16, name.partition("/")[2]): b"text" if MARKER in name else data
            for name, data in within(files, folder).items()
            if "/." not in name
        }
        seen |= {(folder, rows) for rows in read(frozenset(content.items()))}
    index = {name: data for name, data in within(files, "index").items() if "/." not in name}
    if index and not any(MARKER in name for name in index):
        seen.add(("index", frozenset(index.items())))
    return seen


@pytest.mark.parametrize("action", [fail, kill])
@pytest.mark.parametrize(
    ("place", "overwrite", "stride"), [("disk", True, 1), ("disk", False, 11), ("s3", True, 23)]
)
def test_nothing_is_lost_or_misread_and_the_same_command_completes_it(
    request, tmp_path, place, overwrite, stride, action
):
    store = Disk(tmp_path / "store") if place == "disk" else Bucket(request.getfixturevalue("s3"))
    if overwrite:
        Job(tmp_path, "old", store).run(overwrite=False)
    old, job = store.load(), Job(tmp_path, "new", store)
    job.run(overwrite)
    new = store.load()
    assert len(readable(new)) == 3

    computed_again, states = [], set()
    for number in numbers(stride):
        store.restore(old)
        status = job.run_with(Fault(number, action), overwrite)
        if status == UNTOUCHED:
            break
        assert status in ((-signal.SIGKILL,) if action is kill else (FAILED, FINISHED)), number

        files = store.load()
        old_is_whole = data_of(old).items() <= files.items()
        assert old_is_whole or set(data_of(new).values()) <= set(files.values()), number
        assert readable(files) <= readable(old) or readable(files) <= readable(new), number
        if summary := files.get("summary.json"):
            assert readable(files) <= readable(old if summary == old.get("summary.json") else new)

        state = frozenset(Counter(map(without_random_parts, files.items())).items())
        if state in states:
            continue
        states.add(state)
        if status != FINISHED:
            if job.run(overwrite=overwrite and not is_recorded(files)):
                computed_again.append(number)
            files = store.load()
        assert data_of(files) == data_of(new), number
        assert json.loads(files["summary.json"])["documents_out"] == 2
        assert files.keys() == new.keys(), number

    print(f"{number} operations, {len(states)} states, computed again after {computed_again}")
    assert len(states) > 25 // stride
    # Only up to the journal's write: a look at each lease, and the steps of that write.
    assert set(computed_again) <= set(range(8))


PAUSES = [
    (place, stride, second, wakes)
    for place, stride in [("disk", 17), ("s3", 53)]
    for second in INPUTS
    for wakes in ("afterwards", "meanwhile")
    if EVERY_FAULT or place == "disk" or (second, wakes) == ("old", "afterwards")
]


@pytest.mark.parametrize(("place", "stride", "second", "wakes"), PAUSES)
def test_a_run_that_wakes_after_a_takeover_changes_nothing(
    request, tmp_path, place, stride, second, wakes
):
    """The second run completes the same job, or writes the old files again, byte for byte."""
    store = Disk(tmp_path / "store") if place == "disk" else Bucket(request.getfixturevalue("s3"))
    jobs, outputs = {version: Job(tmp_path, version, store) for version in INPUTS}, {}
    for version, job in jobs.items():
        job.run(overwrite=True)
        outputs[version] = store.load()

    statuses = Counter()
    for number in numbers(stride):
        store.restore(outputs["old"])
        with Elsewhere(partial(jobs["new"].run_with, Fault(number, pause), True)) as first:
            if first.status is not None:
                assert first.status == UNTOUCHED
                break
            paused = store.load()
            holds = any(name.endswith(f"/{SENTINEL}") for name in paused)
            complete = readable(paused) == readable(outputs["new"])

            overwrite = second == "old" or not is_recorded(paused)
            moment = random.Random(number).randrange(60) if holds and wakes == "meanwhile" else -1
            with store.watch(Fault(moment, first.wake)):
                jobs[second].run(overwrite, IMPATIENT)
            finished = store.load()
            statuses[status := first.wake()] += 1

        files = store.load()
        if not (holds or complete):  # it had no lease yet, and so simply runs after the second
            assert data_of(files) in map(data_of, outputs.values()), number
            continue
        assert status in ((LOST, FINISHED) if complete else (LOST,)), number
        assert files == finished, number
        assert files.keys() == outputs[second].keys(), number
        assert data_of(files) == data_of(outputs[second]), number
        assert json.loads(files["summary.json"]) == jobs[second].summary, number

    print(f"{number} operations, {statuses[LOST]} times the lease was lost")
    assert statuses[LOST] > 100 // stride
