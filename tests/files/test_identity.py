"""A file is never taken for another of its name and size, nor for its own earlier version."""

import io
import json
import os
import pickle
import shutil
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.dataframe as dd
import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import daskdedup.dataframe as dedup
from daskdedup.engine.private.expressions import pipeline_of
from daskdedup.engine.run import stores
from daskdedup.errors import DataError, OptionError, OutputError
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.sizes import DEFAULT_SIZES
from daskdedup.files.storage.location import locate
from support.files import copy, names_in, put, table_of
from support.jobs import load

DATES = "Thu, 01 Jan 2026 00:00:00 GMT", "Fri, 02 Jan 2026 00:00:00 GMT"


def lines(*texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()


def packed(kind, content, name="a.jsonl"):
    """An archive of one member, whose date is always the same."""
    data = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(data, "w") as archive:
            archive.writestr(zipfile.ZipInfo(name), content)
    else:
        with tarfile.open(fileobj=data, mode="w:gz" if kind == "tar.gz" else "w") as archive:
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(content), 10**9
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def rewrite(path, content):
    """As `put`, but the file's date changes even where the clock is coarse."""
    before = path.stat().st_mtime if path.exists() else 0
    os.utime(put(path, content), (before + 1, before + 1))


def texts(corpus):
    return table_of(corpus)["text"].to_pylist()


def on_worker(corpus):
    return pickle.loads(pickle.dumps(corpus))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=["zip", "tar"])
def kind(request):
    return request.param


@pytest.fixture
def two(here, kind):
    """The URLs of members of one name, size and date, in two archives."""
    for name in ("one", "two"):
        put(here / f"{name}.{kind}", packed(kind, lines(name, "both")))
    return [f"{kind}://a.jsonl::{here}/{name}.{kind}" for name in ("one", "two")]


def test_members_of_two_archives_are_two_frames(two):
    frames = list(map(dedup.read, two))
    assert dd.concat(frames).compute()["text"].tolist() == ["one", "both", "two", "both"]


def test_members_of_two_archives_are_read_in_one_job_and_told_apart(two, here, kind, scheduler):
    options = {"removed": here / "removed", "explain": True, "format": "parquet"}
    summary = dedup.Job(two, ["exact"], output=here / "out", **options).run()
    assert names_in(here / "out") == [f"one.{kind}/a.parquet", f"two.{kind}/a.parquet"]
    assert load(here / "out")["text"].to_pylist() == ["one", "both", "two"]
    [explained] = load(here / "removed").to_pylist()
    assert f"{two[0]}:1" in explained.values()
    counts = [{"input": two[1], "match": two[0], "documents": 1}]
    assert summary["steps"][0]["removed_by_input"] == counts


def test_a_work_folder_does_not_take_one_archive_for_another(two, here):
    put(here / "in/a.parquet", {"text": ["one", "two", "six"]})
    for url, kept in zip(two, (["two", "six"], ["one", "six"]), strict=True):
        frame = dedup.exact(dedup.read("in"), against=url, work_dir="work")
        assert frame.compute()["text"].tolist() == kept


def test_one_member_in_two_spellings_is_one_file(two, kind):
    again = f"simplecache::dir://a.jsonl::{kind}://::file://one.{kind}"
    with pytest.raises(DataError, match=rf"a\.jsonl::.*one\.{kind} is in the input twice"):
        open_corpus([two[0], again])
    with pytest.raises(OptionError, match="both an input and in against"):
        dedup.exact(dedup.read(two[0]), against=again)


@pytest.mark.parametrize(
    "chain", ["{}", "simplecache::{}", "filecache::{}", "blockcache::{}", "dir://::{}"]
)
def test_an_archive_that_is_made_again_is_read_again(here, kind, chain):
    url, tokens = chain.format(f"{kind}://a.jsonl::a.{kind}"), set()
    for text in ("old", "new"):
        rewrite(here / f"a.{kind}", packed(kind, lines(text)))
        corpus = open_corpus(url)
        assert texts(corpus) == texts(on_worker(corpus)) == [text]
        tokens |= {corpus.token, open_corpus(url).token}
    assert len(tokens) == 2


def test_an_archive_within_an_archive_has_the_version_of_the_outer_one(here):
    url, tokens = "tar://a.jsonl::zip://a.tar::a.zip", set()
    for text in ("old", "new"):
        rewrite(here / "a.zip", packed("zip", packed("tar", lines(text)), "a.tar"))
        assert texts(on_worker(open_corpus(url))) == [text]
        tokens |= {open_corpus(url).token, open_corpus(url).token}
    assert len(tokens) == 2
    assert str(locate(url)) == f"tar://a.jsonl::zip://a.tar::{here}/a.zip"


@pytest.mark.parametrize("size", [10, DEFAULT_SIZES.small_file_bytes])
@pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
def test_an_archive_that_changes_between_passes_is_an_error(here, kind, name, size):
    rewrite(here / f"a.{kind}", packed(kind, lines("a" * size), name))
    corpus = open_corpus(f"{kind}://*{name[1:]}::a.{kind}")
    rewrite(here / f"a.{kind}", packed(kind, lines("b" * size), name))
    for each in (corpus, on_worker(corpus)):
        with pytest.raises(DataError, match=rf"{name}::.*a\.{kind} has changed"):
            table_of(each)


@pytest.mark.parametrize("header", ["ETag", "Last-Modified"])
def test_a_web_servers_version_is_in_the_token_and_checked_between_passes(web, header):
    url, corpora = f"{web.url}/a.jsonl", []
    for letter, date in zip("ab", DATES, strict=True):
        web.files["/a.jsonl"], web.headers = (
            lines(letter * DEFAULT_SIZES.small_file_bytes),
            {header: date},
        )
        corpora += open_corpus(url), open_corpus(url)
    assert corpora[0].token == corpora[1].token != corpora[2].token == corpora[3].token
    with pytest.raises(DataError, match="has changed"):
        table_of(corpora[0])


@pytest.fixture(params=["http", "simplecache", "zip", "memory"])
def publish(request, web, tmp_path):
    """Puts a file where it has no version, and returns its URL."""

    def publish(content):
        web.files = {"/a.jsonl": content, "/a.zip": packed("zip", content)}
        fsspec.filesystem("memory").pipe_file(f"{tmp_path}/a.jsonl", content)
        return {
            "http": f"{web.url}/a.jsonl",
            "simplecache": f"simplecache::{web.url}/a.jsonl",
            "zip": f"zip://a.jsonl::simplecache::{web.url}/a.zip",
            "memory": f"memory://{tmp_path}/a.jsonl",
        }[request.param]

    yield publish
    fsspec.filesystem("memory").rm(f"{tmp_path}/a.jsonl")


def test_a_file_without_a_version_shares_nothing_with_an_earlier_read(publish, here):
    long, frames = (
        "x" * DEFAULT_SIZES.small_file_bytes,
        [],
    )  # too large to be fetched whole when it is listed
    for content, kept in (("aab", "ab"), ("abb", "ab"), ("cdd", "cd")):
        url = publish(lines(*content, long))
        frames.append(dedup.exact(dedup.read(url), work_dir="work"))
        assert frames[-1].compute()["text"].tolist() == [*kept, long]
    assert open_corpus(url).token != open_corpus(url).token
    pipeline = pipeline_of(frames[-1])
    assert (
        pipeline.work and stores.resumable(pipeline.source, pipeline.steps, pipeline.work) is None
    )


def test_the_keys_of_a_file_without_a_version_are_still_reused(publish, here):
    url, step = publish(lines("a", "a", "b")), {"method": "exact", "work_dir": "work"}
    summaries = [dedup.Job(url, [step], output=name).run() for name in ("first", "second")]
    assert [each["steps"][0]["documents_reused"] for each in summaries] == [0, 3]


@pytest.mark.parametrize("cache", ["simplecache", "filecache"])
@pytest.mark.parametrize("name", ["a.jsonl", "a.zip", "a.tar.gz"])
@pytest.mark.parametrize("lasting", [False, True])
def test_a_cache_fetches_each_version_once(web, tmp_path, cache, name, lasting):
    kind = name.removeprefix("a.")
    url = ("" if kind == "jsonl" else f"{kind[:3]}://a.jsonl::") + f"{cache}::{web.url}/{name}"
    options = {f"{cache}.cache_storage": str(tmp_path)} if lasting else None
    web.ranges = False
    for text in ("old", "new"):
        web.files[f"/{name}"] = lines(text) if kind == "jsonl" else packed(kind, lines(text))
        web.headers = {"ETag": f"{text}-{tmp_path.name}"}
        with ThreadPoolExecutor(4) as pool:
            corpora = list(pool.map(lambda _: open_corpus(url, storage_options=options), range(4)))
        assert [texts(on_worker(corpus)) for corpus in corpora] == [[text]] * 4
    assert web.requests.count(f"GET /{name}") == 2
    assert len(names_in(tmp_path)) == (2 if lasting else 0)


def test_a_frame_with_a_cache_is_not_taken_for_one_without(web):
    web.files["/a.txt"], web.headers = b"words", {"ETag": "1"}
    direct, cached = (
        dedup.read(f"{c}{web.url}/a.txt", format="text") for c in ("", "simplecache::")
    )
    assert direct.expr is not cached.expr
    assert cached.compute()["text"].tolist() == ["words"]


def test_a_download_that_fails_leaves_nothing_in_the_cache(web, tmp_path):
    web.files["/a.jsonl"], web.headers = lines("a"), {"ETag": "1"}
    url, options = f"simplecache::{web.url}/a.jsonl", {"cache_storage": str(tmp_path)}
    web.failures.append(("GET", 403))
    with pytest.raises(DataError, match="403"):
        open_corpus(url, storage_options=options)
    assert not names_in(tmp_path)
    assert texts(open_corpus(url, storage_options=options)) == ["a"]


def test_urls_that_differ_in_their_query_are_two_files_and_show_no_secret(web, here):
    paths = [f"/a.jsonl?id={number}&signature=secret" for number in (1, 2)]
    web.files = {paths[0]: lines("one", "both"), paths[1]: lines("two", "both")}
    web.headers = {"Last-Modified": DATES[0]}
    urls = [web.url.replace("//", "//me:secret@") + path for path in paths]
    assert locate(urls[0]).identity == locate(web.url + paths[0]).identity
    assert locate(urls[0]).identity != locate(urls[1]).identity
    files = {"output": "out", "removed": "removed", "summary": "summary", "report": "report"}
    dedup.Job(urls, [{"method": "exact", "work_dir": "work"}], explain=True, **files).run()
    assert names_in(here / "out") == ["input-1/a.jsonl", "input-2/a.jsonl"]
    assert f"{web.url}/a.jsonl (input 1):1" in (here / "removed/input-2/a.jsonl").read_text()
    assert not any(b"secret" in (here / name).read_bytes() for name in names_in(here))
    with pytest.raises(DataError, match="twice"):
        open_corpus([urls[0], web.url + paths[0]])


def test_renewed_credentials_leave_the_token_as_it_is(s3):
    s3.fs.pipe_file(url := f"{s3.bucket()}/a.jsonl", lines("a"))
    renewed = s3.options | {"key": "other", "secret": "other", "token": "session"}
    assert len({open_corpus(url, storage_options=o).token for o in (s3.options, renewed)}) == 1


def test_a_host_that_fsspec_takes_out_of_the_url_is_shown_and_told_apart():
    class Hosted(MemoryFileSystem):
        """Takes its options from the URL, as fsspec's FTP and SFTP do."""

        protocol = "hosted"
        _strip_protocol = fsspec.get_filesystem_class("ftp")._strip_protocol
        _get_kwargs_from_urls = staticmethod(
            fsspec.get_filesystem_class("ftp")._get_kwargs_from_urls
        )

    fsspec.register_implementation("hosted", Hosted, clobber=True)
    one, renewed, two = (locate(f"hosted://me:{end}:21/a") for end in ("x@one", "y@one", "x@two"))
    assert (str(one), str(two)) == ("hosted://one:21/a", "hosted://two:21/a")
    assert one.identity == renewed.identity != two.identity


def test_the_folder_of_an_archive_is_not_overwritten(here, kind):
    put(here / f"in/a.{kind}", packed(kind, lines("a")))
    with pytest.raises(OutputError, match=rf"holds {kind}://a\.jsonl::{here}/in/a\.{kind}"):
        copy(open_corpus(f"simplecache::{kind}://a.jsonl::in/a.{kind}"), "in", overwrite=True)


def test_against_knows_an_input_under_other_credentials(s3):
    s3.fs.pipe_file(url := f"{s3.bucket()}/a.jsonl", lines("a"))
    own = dedup.read(url, storage_options=s3.options)
    other = dedup.read(url, columns=["text"], storage_options=s3.options | {"key": "other"})
    with pytest.raises(OptionError, match="both an input and in against"):
        dedup.exact(own, against=other)


def test_an_index_without_a_manifest_shares_no_token_with_an_earlier_read(here):
    shutil.copytree(Path(__file__).parents[1] / "stored/data/version-1/minhash/index", "index")
    docs = dedup.read(put(here / "a.jsonl", lines("a")))
    options = {"index": "index", "preset": "datatrove", "num_buckets": 2, "trust_index": True}
    assert len({pipeline_of(dedup.minhash(docs, **options)).token for _ in range(2)}) == 2
