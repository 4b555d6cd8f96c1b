import gzip
import json
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from daskdedup.cli import daskdedup
from daskdedup.errors import DataError, OptionError, OutputError
from support.jobs import load
from support.pipelines import TASKS, WORKERS, contents, month, run_minhash, theirs
from support.reference import minhash_config

BUCKETS = 3
CONFIG = minhash_config(num_buckets=BUCKETS, hashes_per_bucket=2)
OPTIONS = "--num-buckets", BUCKETS, "--hashes-per-bucket", 2
FOLDERS = "signed", "paired", "clustered"


def command(*arguments):
    result = CliRunner().invoke(daskdedup, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def stages(corpus, folder, *buckets):
    """The arguments of the four commands, and the number of tasks in each."""
    signed, paired, clustered = (f"{folder}/{name}" for name in FOLDERS)
    saves = "--save-cluster-id", "--save-cluster-size"
    loads = "--load-cluster-ids", "--load-cluster-sizes", "--removed", f"{folder}/removed"
    return [
        (["signatures", corpus, "-o", signed, *OPTIONS], TASKS),
        (["buckets", signed, "-o", paired, *OPTIONS, *buckets], BUCKETS * WORKERS),
        (["cluster", paired, "-o", clustered, *OPTIONS, *saves], 1),
        (["filter", corpus, "--clusters", clustered, "-o", f"{folder}/kept", *loads], TASKS),
    ]


@pytest.fixture(scope="module")
def expected(months, tmp_path_factory):
    return run_minhash([theirs] * 5, months[0], tmp_path_factory.mktemp("theirs"), CONFIG)


def marks(rows):
    return {row["id"]: (row["minhash_cluster_id"], row["minhash_cluster_size"]) for row in rows}


def datatroves_marks(folder):
    lines = [line for data in contents(folder).values() for line in data.splitlines()]
    return marks(row | row["metadata"] for row in map(json.loads, lines))


def assert_same(folder, expected, texts):
    for name in FOLDERS:
        assert contents(folder / name) == contents(expected / name)
    textless = {str(row): (-1, 1) for row, text in enumerate(texts) if not text}
    kept, removed = (marks(load(folder / name).to_pylist()) for name in ("kept", "removed"))
    assert kept == datatroves_marks(expected / "kept") | textless
    assert removed == datatroves_marks(expected / "removed") != {}


def test_all_tasks_at_once_write_datatroves_files(expected, months, tmp_path):
    for arguments, tasks in stages(months[0], tmp_path):
        summary = command(*arguments, "--world-size", tasks)
    assert_same(tmp_path, expected, month(0))
    assert f"{len(load(tmp_path / 'removed'))}  documents removed" in summary
    assert contents(tmp_path / "kept").keys() == contents(months[0]).keys()


def test_one_task_at_a_time_writes_the_same(expected, months, tmp_path):
    for arguments, tasks in stages(months[0], tmp_path):
        for rank in reversed(range(tasks)):
            command(*arguments, "--world-size", tasks, "--rank", rank)
    assert_same(tmp_path, expected, month(0))


def test_a_cluster_writes_the_same_to_s3(expected, months, tmp_path, client, s3):
    bucket = s3.bucket()
    options = [f"--storage-option={key}={value}" for key, value in s3.options.items()]
    for arguments, tasks in stages(months[0], bucket):
        command(
            *arguments, *options, "--world-size", tasks, "--scheduler", client.scheduler.address
        )
    s3.fs.get(f"{bucket}/", f"{tmp_path}/", recursive=True)
    assert_same(tmp_path, expected, month(0))


def test_an_index_is_matched_and_extended_as_in_datatrove(expected, months, tmp_path):
    ours, reference = tmp_path / "ours", tmp_path / "theirs"
    for folder in (ours, reference):
        shutil.copytree(expected / "built", folder / "index")
    index = {"index_folder": f"{reference}/index", "create_index_name": "new"}
    run_minhash([theirs] * 5, months[1], reference, CONFIG, **index)
    index = "--index-folder", ours / "index", "--create-index-name", "new"
    for arguments, tasks in stages(months[1], ours, *index):
        command(*arguments, "--world-size", tasks)
    assert_same(ours, reference, month(1))
    assert contents(ours / "index") == contents(reference / "index")


def test_json_lines_keep_their_bytes(tmp_path):
    text = "The tide came in at dusk and lifted the boats."
    lines = [b'{"text": ""}\n', b'{"n":1.0,  "text": "%s"}\n' % text.encode(), b'{"text": null}\n']
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jsonl.gz").write_bytes(gzip.compress(b"".join([*lines, lines[1]])))
    command("signatures", tmp_path / "in", "-o", tmp_path / "signed")
    command("buckets", tmp_path / "signed", "-o", tmp_path / "paired")
    command("cluster", tmp_path / "paired", "-o", tmp_path / "clustered")
    command("filter", tmp_path / "in", "--clusters", tmp_path / "clustered", "-o", tmp_path / "out")
    assert gzip.decompress((tmp_path / "out/a.jsonl.gz").read_bytes()) == b"".join(lines)


def test_the_commands_run_without_datatrove(expected, months, tmp_path):
    script = """
import json, sys
sys.modules["datatrove"] = None
from daskdedup.cli import daskdedup
for arguments in json.loads(sys.argv[1]):
    daskdedup(arguments, standalone_mode=False)
"""
    commands = [[*each, "--world-size", tasks] for each, tasks in stages(months[0], tmp_path)]
    commands = json.dumps([list(map(str, each)) for each in commands])
    subprocess.run([sys.executable, "-c", script, commands], check=True, timeout=300)
    assert_same(tmp_path, expected, month(0))


@pytest.mark.parametrize("rank", [(), ("--rank", 0)])
def test_an_earlier_output_is_replaced_only_when_asked(rank, expected, tmp_path):
    arguments = "buckets", expected / "signed", "-o", tmp_path, *OPTIONS, *rank
    command(*arguments)
    with pytest.raises(OutputError, match="--overwrite"):
        command(*arguments)
    command(*arguments, "--overwrite")


def test_a_second_run_leaves_no_stale_file(expected, tmp_path):
    arguments = "buckets", expected / "signed", "-o", tmp_path, *OPTIONS
    command(*arguments, "--world-size", 2 * BUCKETS)
    command(*arguments, "--overwrite")
    assert len(contents(tmp_path)) == BUCKETS


@pytest.mark.parametrize(("tasks", "message"), [(2, "none of the 2 tasks"), (5, "more documents")])
def test_filtering_with_other_shards_is_refused(tasks, message, expected, months, tmp_path):
    arguments = "filter", months[0], "--clusters", expected / "clustered", "-o", tmp_path / "out"
    with pytest.raises((DataError, OptionError), match=message):
        command(*arguments, "--world-size", tasks)
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["buckets", "paired", *OPTIONS], "has no signatures"),
        (["buckets", "signed", *OPTIONS[2:], "--num-buckets", 2], "--num-buckets is 2"),
        (["buckets", "signed", *OPTIONS[2:], "--num-buckets", 4], r"bucket_003/00000.* is missing"),
        (["buckets", "signed", *OPTIONS, "--precision", 32], "other settings"),
        (["buckets", "signed", *OPTIONS, "--rank", 3], "below --world-size"),
        (["buckets", "signed", *OPTIONS, "--create-index-name", "a"], "needs --index-folder"),
        (["cluster", "signed", *OPTIONS], r"has no \.dups files"),
        (["cluster", "paired"], "not divisible by num_buckets, 14"),
        (["cluster", "paired", *OPTIONS, "--world-size", 2], "one task"),
    ],
)
def test_mistakes_are_named(arguments, message, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(expected)
    with pytest.raises((DataError, OptionError), match=message):
        command(*arguments, "-o", tmp_path / "out")
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("values", "message"), [([1], "holds int64"), ([b"ok", b"\xff"], "row 2 is not UTF-8")]
)
def test_a_column_that_is_not_text_is_refused(values, message, tmp_path):
    pq.write_table(pa.table({"text": values}), tmp_path / "in.parquet")
    with pytest.raises(DataError, match=message):
        command("signatures", tmp_path / "in.parquet", "-o", tmp_path / "out")
