"""With a work folder, nothing that has finished is done again, and nothing stale is used."""

import pickle
import shutil

import dask
import pytest
from xxhash import xxh3_128_digest

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError
from daskdedup.files.read.partitions import FilePartition
from support.jobs import corpus, load, save, table_of
from support.sizes import no_cache, shuffle_sizes

pytestmark = pytest.mark.usefixtures("small_tasks")

FILES = 6


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(table_of(corpus(), score=range(300)), "in", FILES)
    with dask.config.set(scheduler="sync"), no_cache():
        yield


@pytest.fixture
def reads(monkeypatch):
    """Grows by one whenever a partition is read."""
    log, read = [], FilePartition.read
    monkeypatch.setattr(FilePartition, "read", lambda *given: log.append(1) or read(*given))
    return log


def job(work_dir="work", **options):
    docs = dedup.exact(dedup.read_parquet("in"), work_dir=work_dir, **options)
    return dedup.lines(docs, frequency_threshold=2, work_dir=work_dir)


def interrupt(frame, stage, **options):
    """Stop when four of the stage's partitions are done."""

    def progress(name, share):
        if name == stage and share > 4 / FILES + 0.01:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        dedup.write(frame, "out", progress=progress, **options)


def counts(summary):
    ignored = "seconds", "documents_reused"
    return [{k: v for k, v in s.items() if not k.startswith(ignored)} for s in summary["steps"]]


@pytest.mark.parametrize(
    ("stage", "left"), [("exact: sign", 2 + 6 + 6), ("lines: sign", 2 + 6), ("write", 2)]
)
def test_a_second_run_reads_only_the_partitions_that_were_left(reads, stage, left):
    expected = dedup.write(job(None), "expected", removed="expected-removed", explain=True)
    interrupt(job(), stage, removed="removed", explain=True)
    reads.clear()
    shown = {}
    summary = dedup.write(job(), "out", removed="removed", explain=True, progress=shown.setdefault)
    assert (len(reads), shown[stage]) == (left, pytest.approx(4 / FILES))
    assert (load("out"), load("removed")) == (load("expected"), load("expected-removed"))
    assert counts(summary) == counts(expected)


def test_a_lookups_table_is_made_again_and_nothing_else(reads):
    frame = dedup.decontaminate(job(), benchmarks={"test": [corpus()[0]]})
    expected = dedup.write(frame, "expected")
    interrupt(frame, "write")
    reads.clear()
    shown = {}
    assert counts(dedup.write(frame, "out", progress=shown.setdefault)) == counts(expected)
    assert (len(reads), shown["exact: sign"], load("out")) == (2, 1, load("expected"))


def test_a_finished_job_is_only_written_again(reads):
    dedup.write(job(), "out", report="first.html")
    reads.clear()
    summary = dedup.write(job(), "again", report="second.html")
    assert (len(reads), summary["steps"][0]["documents_reused"]) == (FILES, 300)
    assert job().compute()["text"].tolist() == job(None).compute()["text"].tolist()
    assert len(reads) == FILES + FILES + 3 * FILES
    assert load("again") == load("out")


@pytest.mark.parametrize("stage", ["minhash: verify", "lines: sign", "write"])
def test_a_work_folder_keeps_only_the_blocks_that_are_still_needed(tmp_path, stage):
    def frame(work_dir):
        docs = dedup.minhash(dedup.read_parquet("in"), keep="longest", work_dir=work_dir)
        return dedup.lines(docs, frequency_threshold=2)

    def shuffles():
        layers = (each.name.rpartition("-")[0] for each in tmp_path.glob("work/stages-*/blocks/*"))
        return {name.removesuffix("-merge").removesuffix("-merge") for name in layers}

    dedup.write(frame(None), "expected", save_index="expected-index")
    with shuffle_sizes(fan_in=3, stage_tasks=2):
        interrupt(frame("work"), stage)
        assert "minhash-sign" not in shuffles()
        dedup.write(frame("work"), "out")
        assert shuffles() == {"minhash-cluster", "lines-find"}
        dedup.write(frame("work"), "again", save_index="index")  # which needs the keys once more
    assert load("out") == load("again") == load("expected")
    made = (
        dedup.minhash(list(corpus()), index=i, expect_overlap=True)
        for i in ("index", "expected-index")
    )
    assert next(made) == next(made) == [text for text in corpus() if not text]


def test_files_are_written_again_if_one_of_the_stages_has_gone(tmp_path):
    dedup.write(job(None), "expected", removed="expected-removed")
    interrupt(job(), "write", removed="removed")
    [stage] = tmp_path.glob(".removed*")
    shutil.rmtree(stage)
    dedup.write(job(), "out", removed="removed")
    assert (load("out"), load("removed")) == (load("expected"), load("expected-removed"))


@pytest.mark.parametrize("changed", [{"keep": "min:score"}, {"mark": True}, {}], ids=str)
def test_another_option_or_score_decides_anew_with_the_same_keys(changed):
    interrupt(job(keep="max:score"), "write")
    if not changed:
        save(table_of(corpus(), score=range(300, 0, -1)), "in", FILES)
    options = {"keep": "max:score"} | changed
    dedup.write(job(None, **options), "expected")
    assert dedup.write(job(**options), "out")["steps"][0]["documents_reused"] == 300
    assert load("out") == load("expected")


def test_another_frame_is_never_taken_for_the_last_one():
    texts = ["a", "a", "b"]
    docs = dask.dataframe.from_map(lambda _: table_of(texts).to_pandas(), [0])
    frame = dedup.exact(docs, work_dir="work")
    assert dedup.write(frame, "out")["documents_out"] == len(frame.compute()) == 2
    texts[1] = "c"
    assert dedup.write(frame, "again")["documents_out"] == len(frame.compute()) == 3


@pytest.mark.parametrize("pattern", ["blocks/*/*", "results/*/*"])
@pytest.mark.parametrize("damage", ["cut", "flip", "delete"])
def test_damage_to_the_work_folder_changes_nothing(tmp_path, pattern, damage):
    dedup.write(job(), "expected")
    for file in sorted(tmp_path.glob(f"work/stages-*/{pattern}")):
        data = file.read_bytes() or b"."
        file.write_bytes(data[:-9] if damage == "cut" else bytes([data[0] ^ 1]) + data[1:])
        if damage == "delete":
            file.unlink()
    dedup.write(job(), "out")
    assert load("out") == load("expected")


def test_a_lazy_frame_gets_over_damage_at_the_next_try(tmp_path):
    expected = job().compute()
    for file in tmp_path.glob("work/stages-*/blocks/*/*"):
        file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(DataError, match="compute again"):
        job().compute()
    assert job().compute().equals(expected)


def test_a_frame_to_match_against_is_never_taken_for_the_last_one():
    texts = [corpus()[0]]
    other = dask.dataframe.from_map(lambda _: table_of(texts).to_pandas(), [0])
    frame = dedup.exact(dedup.read_parquet("in"), against=other, against_only=True, work_dir="work")
    assert dedup.write(frame)["documents_out"] < 300
    texts[0] = "a text that is not there"
    assert dedup.write(frame)["documents_out"] == 300


def test_a_result_can_run_no_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    dedup.write(job(), "expected")
    data = pickle.dumps(Payload())
    for file in tmp_path.glob("work/stages-*/results/*/*"):
        file.write_bytes(data + xxh3_128_digest(data))
    with pytest.raises(DataError, match="not plain data"):
        dedup.write(job(), "out")
    assert not (tmp_path / "ran").exists()


def test_a_remote_work_folder_holds_no_credentials_and_outlasts_them(s3, reads):
    work = f"{s3.bucket()}/work"
    for secret in (s3.options["secret"], "the-next-secret"):
        reads.clear()
        options = s3.options | {"secret": secret}
        frame = dedup.exact(dedup.read_parquet("in"), work_dir=work, storage_options=options)
        dedup.write(frame, "out", overwrite=True)
    assert len(reads) == FILES
    s3.fs.invalidate_cache()
    assert not any(b"secret" in data for data in s3.fs.cat(s3.fs.find(work)).values())
