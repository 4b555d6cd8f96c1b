"""What a commit would fail on is refused before the job, or is made to work."""

import os
import zipfile

import pytest

import daskdedup.dataframe as dedup
from daskdedup.errors import OutputError
from daskdedup.files.commit import limits
from daskdedup.files.read.reading import open_corpus
from support.files import copy, names_in, put
from support.folders import OLD, content_of, no_work, write
from support.sizes import file_sizes
from support.web import REPO

LINE = '{"text": "a"}\n'
OUTPUTS = ["output", "removed", "save_index", "summary", "report", "work_dir"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refused(tmp_path, message, **options):
    """The job on `data` is refused before its work, and leaves nothing on the disk."""
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(OutputError, match=message):
        dedup.Job("data", ["exact"], **{"output": "out"} | options).run(on_start=no_work)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "options",
    [
        {"format": "parquet"},
        {"compression": "gzip"},
        {"format": "parquet", "output": None, "removed": "removed"},
    ],
)
@pytest.mark.parametrize("stem", ["a" * 249, "語" * 83])
def test_a_name_that_its_new_suffix_makes_too_long(tmp_path, stem, options):
    put(tmp_path / f"data/{stem}.jsonl", LINE)
    refused(tmp_path, rf"name of 25\d bytes.* 255\. Rename .*data/{stem}\.jsonl", **options)


def test_a_name_that_its_part_number_makes_too_long(tmp_path):
    put(tmp_path / f"data/{'a' * 240}.parquet", {"text": ["a", "b"]}, row_group_size=1)
    with file_sizes(partition_rows=1):
        refused(tmp_path, r"part-00000\.parquet: it has a name of 259 bytes")


def test_shards_do_not_need_the_names_of_the_input(tmp_path):
    put(tmp_path / f"data/{'a' * 249}.jsonl", LINE)
    dedup.Job("data", output="out", format="parquet", shard_size=1).run()
    assert names_in(tmp_path / "out") == ["part-00000.parquet"]


@pytest.mark.parametrize("option", OUTPUTS)
@pytest.mark.parametrize("path", ["o" * 256, "o" * 256 + "/o", "/".join(["o" * 200] * 20)])
def test_a_path_that_is_too_long_for_the_disk(tmp_path, option, path):
    put(tmp_path / "data/a.jsonl", LINE)
    refused(tmp_path, "the limit there is .* Choose a shorter path", **{option: path})


def test_a_path_that_is_too_long_only_with_the_folders_of_the_input(tmp_path):
    deep = "/".join(["d" * 200] * 11)
    put(tmp_path / f"data/{deep}/a.jsonl", LINE)
    refused(tmp_path, r"its path has 4,\d+ bytes", output=deep)


def test_the_longest_path_that_is_accepted_works(tmp_path):
    put(tmp_path / "data/a.jsonl", LINE)
    room = os.pathconf(tmp_path, "PC_PATH_MAX") - 1 - limits.OWN_BYTES - len(f"{tmp_path}/")
    path = (("d" * 199 + "/") * 21)[: room - 2] + "d"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("socket.gethostname", lambda: "h" * 255)
        dedup.Job("data", output=path + "o", summary=path + "s").run()
    assert names_in(tmp_path / f"{path}o") == ["a.jsonl"]


def test_the_longest_names_work_whatever_our_own_files_are_called(tmp_path):
    put(tmp_path / f"data/{(name := 'train' + 'a' * 244 + '.jsonl')}", LINE * 2)
    paths = {option: f"{option:_<255}" for option in OUTPUTS}
    for _ in range(2):
        dedup.Job("data", ["exact"], overwrite=True, **paths).run()
        assert sorted(os.listdir(tmp_path)) == sorted(["data", *paths.values()])
        assert names_in(tmp_path / paths["output"]) == [name]


def test_a_long_suffix_leaves_room_for_a_marker(tmp_path):
    write(tmp_path / "out", files := {f"train.{'x' * 249}": b"a"})
    assert content_of(tmp_path / "out") == files


def test_a_single_task_writes_the_longest_name(tmp_path, run):
    put(tmp_path / f"data/{(name := 'a' * 249 + '.jsonl')}", LINE)
    put(tmp_path / "clusters/000000.remove", b"")
    assert run("filter data --clusters clusters -o out --rank 0 --world-size 1")[0] == 0
    assert names_in(tmp_path / "out") == [name]


@pytest.mark.parametrize("option", OUTPUTS)
def test_a_key_that_is_too_long_for_an_object_store(tmp_path, s3, option):
    put(tmp_path / "data/a.jsonl", LINE)
    url, before = f"{s3.bucket()}/{'k' * 1000}", s3.requests()
    refused(tmp_path, "the limit there is 1,024", storage_options=s3.options, **{option: url})
    assert s3.requests() == before


def test_an_object_store_limits_the_key_and_not_its_parts(tmp_path, s3):
    put(tmp_path / f"data/{(name := 'a' * 249)}.jsonl", LINE)
    options = {"format": "parquet", "storage_options": s3.options}
    refused(tmp_path, "has 1,025 bytes", output=f"{s3.bucket()}/{'k' * 767}", **options)
    dedup.Job("data", output=(out := f"{s3.bucket()}/{'k' * 766}"), **options).run()
    assert s3.fs.find(out) == [f"{out[5:]}/{name}.parquet"]


def test_a_name_that_is_not_utf8_cannot_be_a_key(s3):
    with pytest.raises(OutputError, match="not UTF-8"):
        write(f"{s3.bucket()}/out", {os.fsdecode(b"\xff.bin"): b""}, options=s3.options)


@pytest.mark.parametrize("option", OUTPUTS)
@pytest.mark.parametrize("url", [f"hf://{REPO}/x", "hf://buckets/org/name/x"])
def test_nothing_is_sent_to_the_hub(tmp_path, web, hub, option, url):
    put(tmp_path / "data/a.jsonl", LINE)
    refused(tmp_path, "Hub.*hf upload", storage_options=hub, **{option: url})
    refused(tmp_path, "Hub", storage_options={"hf": hub}, **{option: f"simplecache::{url}"})
    assert web.requests == []


@pytest.mark.parametrize("rank", ["", "--rank 0 --world-size 1"])
def test_the_stages_send_nothing_to_the_hub_either(run, web, hub, rank):
    options = " ".join(f"--storage-option={key}={value}" for key, value in hub.items())
    status, message = run(f"signatures in -o hf://{REPO}/x {rank} {options}")
    assert (status, web.requests) == (1, [])
    assert "hf upload" in message


@pytest.mark.parametrize("option", OUTPUTS)
def test_a_web_server_and_an_archive_cannot_be_written(tmp_path, web, option):
    put(tmp_path / "data/a.jsonl", LINE)
    zipfile.ZipFile(tmp_path / "a.zip", "w").close()
    for url in (f"{web.url}/x", f"zip://x::{tmp_path}/a.zip"):
        refused(tmp_path, "must move and delete files.*Write to a local folder", **{option: url})
    assert web.requests == []


@pytest.mark.parametrize(
    ("names", "clash"),
    [
        (["a.jsonl", "a.ndjson", "a.jsonl.json"], r"a\.jsonl\.parquet"),
        (["a.jsonl", "a.parquet/b.jsonl"], r"a\.parquet"),
    ],
)
def test_two_inputs_that_would_get_one_name(tmp_path, names, clash):
    for name in names:
        put(tmp_path / "data" / name, LINE)
    message = rf"Two files would be .*out/{clash}, one for .*data/.* and one for .*data/"
    refused(tmp_path, message, format="parquet")


def test_an_input_with_the_name_of_anothers_part(tmp_path):
    put(tmp_path / "data/a.parquet", {"text": ["a", "b"]}, row_group_size=1)
    put(tmp_path / "data/a.part-00001.parquet", {"text": ["c"]})
    with file_sizes(partition_rows=1):
        refused(tmp_path, r"Two files would be .*a\.part-00001\.parquet")


def test_names_that_differ_in_case_need_a_disk_that_tells_them_apart(tmp_path, monkeypatch):
    for name in ("a.jsonl", "A.jsonl"):
        put(tmp_path / "data" / name, LINE)
    assert names_in(copy(open_corpus("data"), tmp_path / "both")) == ["A.jsonl", "a.jsonl"]

    def exists_in_any_case(path, exists=os.path.exists):
        return exists(path) or exists(
            os.path.join(os.path.dirname(path), os.path.basename(path).lower())
        )

    monkeypatch.setattr(os.path, "exists", exists_in_any_case)
    refused(tmp_path, r"Two files would be .*A\.jsonl")


def test_a_summary_that_only_its_owner_may_replace(tmp_path, monkeypatch):
    put(tmp_path / "data/a.jsonl", LINE)
    put(tmp_path / "shared/s.json", "{}").parent.chmod(0o1777)
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    refused(tmp_path, "another user's", summary="shared/s.json")


def test_a_name_that_only_the_work_reveals_leaves_the_old_output(tmp_path):
    write(out := tmp_path / "out", OLD)
    with pytest.raises(OutputError, match="name of 256 bytes"):
        write(out, {"a" * 252 + ".bin": b""}, overwrite=True)
    assert content_of(out) == OLD
