import os
import zipfile

import dask.dataframe as dd
import fsspec
import pytest

import daskdedup.dataframe as dedup
from daskdedup.engine.private.inputs import files_read_by
from daskdedup.errors import OptionError, OutputError
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.storage.location import locate, locate_all
from daskdedup.files.storage.urls import options_for, refuse_ambiguous
from support.files import copy, names_in, put, table_of

SPELLINGS = [
    "data/in",
    "data/in/../in/",
    "link/in",
    "file://data/in",
    "local://{}/link/../data//in",
    "simplecache::file://{}/data/in",
    "simplecache::{}/link/in",
    "filecache::simplecache::file://{}/link/in",
    "dir://in::file://{}/link",
]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put(tmp_path / "data/in/a.parquet", {"text": ["precious"]})
    os.symlink("data", "link")
    return tmp_path


@pytest.mark.parametrize("source", SPELLINGS)
def test_no_spelling_lets_the_output_replace_the_input(here, source):
    corpus = open_corpus(source.format(here))
    for target in SPELLINGS:
        with pytest.raises(OutputError, match=r"lies within|holds|already reads"):
            copy(corpus, target.format(here), overwrite=True)
    assert names_in(here / "data") == ["in/a.parquet"]
    assert not locate(source.format(here)).holds(locate("data/inner"))


def test_an_archive_is_held_by_its_folder(here):
    with zipfile.ZipFile("data/in/all.zip", "w") as archive:
        archive.write("data/in/a.parquet", "a.parquet")
    member = locate(f"zip://a.parquet::file://{here}/link/in/all.zip")
    assert locate("data").holds(member)
    assert not locate("other").holds(member)


@pytest.mark.parametrize("target", ["simplecache::s3://{}/in", "s3a://{}/in/", "s3://{}/x/../in"])
def test_spellings_on_s3(s3, here, target):
    url, options = s3.bucket(), {"s3": s3.options}
    s3.fs.put_file("data/in/a.parquet", f"{url}/in/a.parquet")
    for source in (f"{url}/in", f"simplecache::{url}/in"):
        corpus = open_corpus(source, storage_options=options)
        with pytest.raises(OutputError, match=r"lies within|already reads"):
            copy(corpus, target.format(url[5:]), overwrite=True, storage_options=options)
    copy(corpus, f"simplecache::{url}/out", storage_options=options)
    assert s3.fs.find(url) == [f"{url[5:]}/{folder}/a.parquet" for folder in ("in", "out")]


def test_what_dask_reads_under_dir_is_not_overwritten(s3, here):
    url, options = s3.bucket(), {"s3": s3.options}
    s3.fs.put_file("data/in/a.parquet", f"{url}/data/in/a.parquet")
    frame = dd.read_parquet(f"dir://*/*.parquet::{url}/data", storage_options=options)
    with pytest.raises(OutputError, match=rf"{url}/data/.*"):
        dedup.write(dedup.exact(frame), f"{url}/data/in", overwrite=True, storage_options=options)
    assert f"{url}/data/in/a.parquet" in map(str, files_read_by(frame))


def test_a_web_server_gets_the_headers_that_were_given_or_configured(monkeypatch):
    monkeypatch.setitem(fsspec.config.conf, "http", {"headers": {"From": "configured"}})
    for options, sender in ((None, "configured"), ({"headers": {"From": "given"}}, "given")):
        headers = locate("http://127.0.0.1/a", options).fs.kwargs["headers"]
        assert headers == {"Accept-Encoding": "identity", "From": sender}


def test_keys_keep_their_question_marks_and_at_signs(s3, here):
    url, names = s3.bucket(), ["a?x=1.parquet", "a?x=2.parquet", "me:you@b.parquet"]
    for name in names:
        s3.fs.pipe_file(f"{url}/in/{name}", put(here / name, {"text": [name]}).read_bytes())
    corpus = open_corpus(f"{url}/in", storage_options=s3.options)
    for _ in range(2):
        copy(corpus, f"{url}/out", overwrite=True, storage_options=s3.options)
    assert s3.fs.find(f"{url}/out") == [f"{url[5:]}/out/{name}" for name in names]
    assert table_of(open_corpus(f"{url}/out", storage_options=s3.options)) == table_of(corpus)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://127.0.0.1:80/data@v1/a@b.jsonl", "http://127.0.0.1:80/data@v1/a@b.jsonl"),
        ("http://me:secret@127.0.0.1:80/data@v1/a.jsonl", "http://127.0.0.1:80/data@v1/a.jsonl"),
        ("https://127.0.0.1/a.jsonl?signature=x/y@z", "https://127.0.0.1/a.jsonl"),
        ("dir://a::simplecache::http://me:secret@127.0.0.1/in", "http://127.0.0.1/in/a"),
    ],
)
def test_a_url_loses_its_credentials_and_keeps_its_path(url, shown):
    assert str(locate(url)) == shown


@pytest.mark.parametrize(
    "options",
    [{"hf.token": "secret", "s3.anon": True}, {"hf": {"token": "secret"}, "s3a": {"anon": True}}],
)
def test_an_option_reaches_only_its_protocol(options):
    refuse_ambiguous(options, ["hf://datasets/a/b", "s3://bucket/out"])
    assert options_for("hf://datasets/a/b", options) == {"hf": {"token": "secret"}}
    assert options_for("s3://bucket/out", options) == {"s3": {"anon": True}}
    assert options_for("simplecache::s3://b", options) == {"simplecache": {}, "s3": {"anon": True}}
    assert options_for("gs://bucket", options) == {"gs": {}}


def test_an_option_needs_no_prefix_for_one_remote_protocol(s3):
    urls = ["local", "file:///local", "s3://bucket/a", "s3a://bucket/b"]
    *_, first, second = locate_all(urls, s3.options | {"s3.key": "own"})
    assert first.fs.storage_options == second.fs.storage_options == s3.options | {"key": "own"}


def test_an_option_without_a_prefix_is_refused_for_two_remote_protocols():
    with pytest.raises(OptionError, match=r"sent to hf and s3.*hf\.token or s3\.token") as error:
        refuse_ambiguous({"token": "secret"}, ["hf://datasets/a/b", "simplecache::s3://bucket/out"])
    assert "secret" not in str(error.value)
    with pytest.raises(OptionError, match="no known protocol"):
        refuse_ambiguous({"aws.key": "secret"}, [])
