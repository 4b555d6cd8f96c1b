"""Input from web servers, archives and the Hugging Face Hub."""

import gzip
import json
import pickle
import random
import tarfile
import zipfile
from dataclasses import replace

import pytest

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.sizes import FileSizes
from daskdedup.files.storage.location import locate
from support.files import copy, names_in, put, table_of
from support.web import REPO

TEXTS = [random.Random(number).randbytes(500).hex() for number in range(3000)]
LINES = "".join(json.dumps({"text": text}) + "\n" for text in TEXTS).encode()


def texts(inputs, **options):
    corpus = pickle.loads(pickle.dumps(open_corpus(inputs, **options)))
    return table_of(corpus)["text"].to_pylist()


@pytest.mark.parametrize("failure", [503, 429, "cut"])
def test_a_failure_that_passes_is_retried(web, failure):
    web.files["/a.jsonl"] = LINES
    web.failures += [("", failure)] * 4
    corpus = open_corpus(replace(locate(f"{web.url}/a.jsonl"), retry_seconds=0.001))
    web.failures += [("GET", failure)] * 3
    assert table_of(corpus)["text"].to_pylist() == TEXTS
    assert not web.failures


@pytest.mark.parametrize(("status", "tries"), [(503, 6), (403, 1)])
def test_a_failure_that_stays_is_named_and_no_file_is_blamed(web, status, tries):
    web.files["/a.jsonl"] = LINES
    corpus = open_corpus(url := f"{web.url}/a.jsonl?token=secret")
    web.failures += [("", status)] * 100
    with pytest.raises(DataError, match=rf"a\.jsonl: {status}.*your access") as reading:
        table_of(corpus)
    assert len(web.failures) == 100 - tries
    with pytest.raises(DataError, match=rf"a\.jsonl: {status}") as listing:
        open_corpus(url)
    assert not any(word in f"{reading.value} {listing.value}" for word in ("Repair", "secret"))


def test_a_missing_page_does_not_exist(web):
    with pytest.raises(DataError, match="does not exist"):
        open_corpus(f"{web.url}/a.jsonl?token=secret")


def test_a_server_without_ranges_serves_small_files_or_is_named(web, tmp_path):
    web.ranges = False
    web.files["/small.parquet"] = put(tmp_path / "a", {"text": TEXTS[:9]}).read_bytes()
    web.files["/large.parquet"] = put(tmp_path / "b", {"text": TEXTS}).read_bytes()
    assert texts(f"{web.url}/small.parquet") == TEXTS[:9]
    with pytest.raises(DataError, match=r"does not serve ranges.*simplecache::"):
        open_corpus(f"{web.url}/large.parquet")
    assert texts(f"simplecache::{web.url}/large.parquet") == TEXTS


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_a_large_file_comes_in_a_few_ranges(web, name):
    sizes = FileSizes(ahead_file_bytes=400_000, request_bytes=400_000)
    web.files[f"/{name}"] = data = gzip.compress(LINES, 1) if name.endswith("gz") else LINES
    corpus = open_corpus(f"{web.url}/{name}", sizes=sizes)
    web.requests.clear()
    assert table_of(corpus)["text"].to_pylist() == TEXTS
    assert len(web.requests) == -(-len(data) // 400_000) + 1


@pytest.mark.parametrize("url", ["{}/a.jsonl", "{}/a.parquet", "zip://a.jsonl::{}/a.zip"])
def test_a_server_that_compresses_its_answers_is_read(web, tmp_path, url):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.jsonl", LINES * 3)
    put(tmp_path / "a.jsonl", LINES * 3)
    put(tmp_path / "a.parquet", {"text": TEXTS * 3})
    web.files = {f"/{path.name}": path.read_bytes() for path in tmp_path.iterdir()}
    web.compresses = True
    options = {"http": {"headers": {"Authorization": "Bearer testing"}}}
    assert texts(url.format(web.url), storage_options=options) == TEXTS * 3


@pytest.mark.parametrize("mode", ["w", "w:gz"])
@pytest.mark.parametrize("inside", ["in", "in/*.parquet", ""])
def test_a_tar_archive_is_read(tmp_path, mode, inside):
    for number in range(40):
        put(tmp_path / f"in/{number:02}.parquet", {"text": TEXTS[5 * number : 5 * number + 5]})
    with tarfile.open(path := tmp_path / f"a.tar{mode[1:].replace(':', '.')}", mode) as archive:
        archive.add(tmp_path / "in", "in")
    assert texts(f"tar://{inside}::{path}") == TEXTS[:200]


@pytest.fixture
def repo(web, tmp_path):
    files = {
        f"data/{number:02}.parquet": put(tmp_path / "a", {"text": [TEXTS[number]]}).read_bytes()
        for number in range(30)
    }
    web.commit(files | {"README.md": b"words"})
    return files


@pytest.mark.parametrize("inputs", [[""], ["@main/data"], ["/data/*.parquet"], "each"])
def test_a_job_on_the_hub_sees_one_commit_and_lists_it_a_few_times(
    web, hub, repo, tmp_path, small_tasks, inputs
):
    inputs = [f"/{name}" for name in repo] if inputs == "each" else inputs
    frame = dedup.read_parquet([f"hf://{REPO}{each}" for each in inputs], storage_options=hub)
    web.commit(dict.fromkeys(repo, b"something else"))
    dedup.write(dedup.exact(frame), tmp_path / "out")
    assert frame.npartitions == 30
    assert texts(tmp_path / "out") == TEXTS[:30]
    assert names_in(tmp_path / "out")[0] in ("00.parquet", "data/00.parquet")
    assert sum("/api/" in request for request in web.requests) <= 8
    fetched = [request for request in web.requests if "/resolve/" in request]
    cards = sum(request.endswith("README.md") for request in fetched)
    assert (len(fetched) - cards, cards) == (3 * 30, inputs == [""])


def test_the_hubs_rate_limit_is_waited_out(web, hub, repo, tmp_path):
    web.failures += [("/api/", 429), ("/tree/", 429), ("/resolve/", 429)]
    corpus = open_corpus(f"hf://{REPO}", storage_options=hub)
    assert corpus.skipped == (f"hf://{REPO}/README.md",)
    assert len(names_in(copy(corpus, tmp_path / "out"))) == 30
    assert not web.failures


@pytest.mark.parametrize("refused", ["/api/", "/tree/", "/resolve/"])
def test_a_gated_repository_gets_the_hubs_own_explanation(web, hub, repo, refused):
    reason = f"Access to org/name is restricted. Visit {web.url}/{REPO} to ask for access."
    web.gate = refused, reason
    with pytest.raises(DataError, match=f"hf://{REPO}") as error:
        open_corpus(f"hf://{REPO}", storage_options=hub)
    assert reason in str(error.value)
    assert hub["token"] not in str(error.value)


def test_a_cache_of_the_hub_holds_the_commit_that_was_listed(web, hub, tmp_path):
    options = {"hf": hub, "simplecache.cache_storage": str(tmp_path)}
    web.commit({"a.txt": b"old"})
    listed = open_corpus(f"simplecache::hf://{REPO}/*.txt", storage_options=options)
    web.commit({"a.txt": b"new"})
    assert table_of(listed)["text"].to_pylist() == ["old"]
    for _ in range(2):
        assert texts(f"simplecache::hf://{REPO}/*.txt", storage_options=options) == ["new"]
    assert sum("/resolve/" in request for request in web.requests) == 2
