"""Lost workers, other versions, bad text, a full disk, and signatures kept for the next try."""

import errno
import importlib
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import dask
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, WorkerPlugin

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError, DedupError, OutputError
from daskdedup.methods import Sentences
from support.jobs import corpus, load, local_cluster, save, table_of

pytestmark = pytest.mark.usefixtures("small_tasks")


@pytest.fixture
def docs(tmp_path):
    return dedup.read_parquet(save(table_of(corpus(), other=corpus()[::-1]), tmp_path / "in", 6))


def killer(marker, stage, state):
    """A plugin that kills the first worker on which a task of `stage` reaches `state`."""

    class Killer(WorkerPlugin):
        name = "killer"

        def transition(self, key, start, finish, **_):
            if finish == state and stage in str(key):
                try:
                    Path(marker).touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    return Killer()


@pytest.fixture(scope="module")
def mortal_client():
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        local_cluster() as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize(
    ("stage", "state"),
    [
        ("minhash-sign", "memory"),
        ("minhash-find", "memory"),
        ("minhash-cluster", "executing"),
        ("minhash-rank", "memory"),
        ("lines-find", "memory"),
        ("write-", "memory"),
    ],
)
def test_a_killed_worker_changes_nothing(docs, tmp_path, mortal_client, stage, state):
    job = dedup.lines(dedup.minhash(docs, keep="longest", num_buckets=3), frequency_threshold=2)
    expected = dedup.write(job, tmp_path / "expected")
    mortal_client.wait_for_workers(2, timeout=60)
    mortal_client.register_plugin(killer(tmp_path / "killed", stage, state))
    # A restarted worker gets a pickle of the config, which therefore cannot hold the client.
    with mortal_client.as_current(), dask.config.set(scheduler="distributed"):
        summary = dedup.write(job, tmp_path / "out")
    assert (tmp_path / "killed").exists()
    assert load(tmp_path / "out") == load(tmp_path / "expected")
    assert summary["steps"][1]["lines_removed"] == expected["steps"][1]["lines_removed"]
    assert sorted(os.listdir(tmp_path)) == ["expected", "in", "killed", "out"]


@pytest.mark.parametrize("stage", ["exact-sign", "exact-find"])
def test_a_killed_worker_changes_no_lazy_frame(docs, tmp_path, mortal_client, stage):
    """There the keys and verdicts are the results of tasks, and go with their worker."""
    expected = dedup.exact(docs).compute(scheduler="threads")
    mortal_client.wait_for_workers(2, timeout=60)
    mortal_client.register_plugin(killer(tmp_path / "killed", stage, "memory"))
    assert mortal_client.compute(dedup.exact(docs)).result().equals(expected)
    assert (tmp_path / "killed").exists()


@pytest.mark.parametrize("name", ["daskdedup", "spacy", "unicode"])
def test_a_worker_with_another_version_is_an_error(docs, tmp_path, client, monkeypatch, name):
    assert name in dedup.write(dedup.sentences(docs), tmp_path / "same")["versions"]
    real = Sentences.fingerprint  # which is replaced only on the client
    monkeypatch.setattr(Sentences, "fingerprint", lambda method: real(method) | {name: "0.0"})
    with dask.config.set(scheduler=client), pytest.raises(DedupError, match=f"{name} .* has 0.0"):
        dedup.write(dedup.sentences(docs), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_invalid_utf8_is_located(tmp_path, scheduler):
    texts = pa.array([b"one", b"one", b"two", b"caf\xe9"]).view(pa.string())
    folder = save(pa.table({"key": list("aabc"), "text": texts}), tmp_path / "in")
    docs = dedup.minhash(dedup.exact(dedup.read_parquet(folder), column="key"))
    with pytest.raises(DataError, match=r"0000\.parquet, row 4: invalid UTF-8 at byte 3"):
        dedup.write(docs, tmp_path / "out")
    assert os.listdir(tmp_path) == ["in"]


def test_a_document_past_the_limit_is_located(tmp_path):
    table = table_of(["short", "x" * (2**28 + 1)])
    pq.write_table(
        table,
        tmp_path / "a.parquet",
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,
    )
    docs = dedup.read_parquet(tmp_path / "a.parquet")
    message = r"a\.parquet, row 2: .* 268,435,457 bytes.* limit is 268,435,456"
    with pytest.raises(DataError, match=message):
        dedup.exact(docs).compute()


def test_a_full_scratch_disk_names_the_cure(docs, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "pwrite", full)
    with pytest.raises(OutputError, match=r"No space left.*DASK_TEMPORARY_DIRECTORY"):
        dedup.write(dedup.minhash(docs), tmp_path / "out")
    assert os.listdir(tmp_path) == ["in"]


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="looks at nameless files in /proc")
def test_scratch_space_is_as_documented_and_freed(tmp_path):
    words = [f"{chr(97 + i % 26)}{chr(97 + i // 26)}" for i in range(600)]
    texts = [" ".join(words[i : i + 10]) for i in range(590)]
    docs = dedup.read_parquet(save(table_of(texts), tmp_path / "in"))

    def scratch_bytes():
        total = 0
        for link in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):  # another thread has closed that file meanwhile
                size = link.stat().st_size
                total += size if f"{tmp_path}/scratch/" in os.readlink(link) else 0
        return total

    sizes = []
    with dask.config.set({"temporary-directory": str(tmp_path / "scratch"), "scheduler": "sync"}):
        job = dedup.minhash(docs, preset="datatrove")
        dedup.write(job, tmp_path / "out", progress=lambda *_: sizes.append(scratch_bytes()))
    signature = 14 * 8 * 61 / 8  # each hash has 61 bits
    assert signature <= max(sizes) / len(texts) < 900
    assert (scratch_bytes(), os.listdir(tmp_path / "scratch")) == (0, [])


def reused(frame, folder):
    summary = dedup.write(frame, folder, overwrite=True)
    return summary["steps"][-1]["documents_reused"]


@pytest.mark.parametrize("method", [dedup.minhash, dedup.exact, dedup.sentences, dedup.lines])
def test_a_second_run_signs_only_what_is_missing_or_damaged(docs, tmp_path, method):
    dedup.write(method(docs), tmp_path / "expected")
    job = method(docs, work_dir=tmp_path / "work")
    assert reused(job, tmp_path / "out") == 0
    lost, cut, flipped, *_, stages = sorted((tmp_path / "work").iterdir(), key=Path.is_dir)
    shutil.rmtree(stages)
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:-100])
    flipped.write_bytes(b"\1" + flipped.read_bytes()[:-1])
    assert reused(job, tmp_path / "out") == 150
    assert load(tmp_path / "out") == load(tmp_path / "expected")
    assert reused(job, tmp_path / "out") == 300


def test_more_files_in_front_reuse_the_others(docs, tmp_path, scheduler):
    dedup.minhash(docs, work_dir=tmp_path / "work").compute()
    more = dedup.read_parquet([save(table_of(corpus()[5:25]), tmp_path / "new"), tmp_path / "in"])
    assert reused(dedup.minhash(more, work_dir=tmp_path / "work"), tmp_path / "out") == 300
    dedup.write(dedup.minhash(more), tmp_path / "expected")
    assert load(tmp_path / "out") == load(tmp_path / "expected")


@pytest.mark.parametrize(
    "options",
    [
        {"column": "other"},
        {"seed": 2},
        {"lowercase": False},
        {"language": "de"},
        {"group_by": "id"},
    ],
    ids=str,
)
def test_nothing_stale_is_reused(docs, tmp_path, options):
    assert reused(dedup.minhash(docs, work_dir=tmp_path / "work"), tmp_path / "out") == 0
    assert reused(dedup.minhash(docs, work_dir=tmp_path / "work", **options), tmp_path / "out") == 0


def test_an_edited_file_is_signed_again(docs, tmp_path):
    dedup.minhash(docs, work_dir=tmp_path / "work").compute()
    save(table_of(["edited", *corpus()[1:50]]), tmp_path / "in")
    job = dedup.minhash(dedup.read_parquet(tmp_path / "in"), work_dir=tmp_path / "work")
    assert reused(job, tmp_path / "out") == 250


def test_the_work_folder_may_not_lie_in_the_input_or_the_output(docs, tmp_path):
    for work in ("in/work", "out/work"):
        with pytest.raises(OutputError):
            dedup.write(dedup.exact(docs, work_dir=tmp_path / work), tmp_path / "out")
    assert len(os.listdir(tmp_path / "in")) == 6


@pytest.mark.filterwarnings("ignore::daskdedup.FallbackWarning")
def test_a_tokenizer_whose_code_has_changed_signs_again(docs, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    counts = []
    for words in ("text.split()", "text.split()", "list(text)"):
        code = f"class Mine:\n    def word_tokenize(self, text):\n        return {words}\n"
        (tmp_path / "mine.py").write_text(code)
        tokenizer = importlib.reload(importlib.import_module("mine")).Mine()
        job = dedup.minhash(docs, language=tokenizer, work_dir=tmp_path / "work")
        counts.append(reused(job, tmp_path / "out"))
    assert counts == [0, 300, 0]
