import gzip
import json
import random
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Thread

import pyarrow.parquet as pq
import pytest
from aiobotocore.awsrequest import AioAWSResponse
from aiobotocore.httpsession import AIOHTTPSession
from s3fs import S3File

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError, OutputError
from daskdedup.files.commit.replacement import Replacement
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.sizes import FileSizes
from daskdedup.files.storage.location import locate
from daskdedup.files.write.output import Output
from support.faults import fail
from support.files import commit, copy, put, stage, table_of
from support.folders import NEW, no_work, write
from support.policy import PrefixPolicy

TEXTS = [random.Random(number).randbytes(500).hex() for number in range(3000)]
LINES = "".join(json.dumps({"text": text}) + "\n" for text in TEXTS).encode()


@pytest.fixture
def bucket(s3, tmp_path):
    """A bucket with two small Parquet files under in/."""
    url = s3.bucket()
    for name in ("a[1].parquet", "k=1/b.parquet"):
        s3.fs.pipe_file(f"{url}/in/{name}", put(tmp_path / name, {"text": [name]}).read_bytes())
    return url


def keys(s3, url):
    return [path.removeprefix(f"{url[5:]}/") for path in s3.fs.find(url)]


@pytest.mark.parametrize("pattern", ["in", "in/", "in/*", "in/**/*.parquet"])
def test_a_corpus_goes_from_bucket_to_bucket(s3, bucket, pattern):
    s3.fs.pipe_file(f"{bucket}/in-other/c.parquet", b"")
    s3.fs.call_s3("put_object", Bucket=bucket[5:], Key="in/k=1/")  # as the web console does
    corpus = open_corpus(f"{bucket}/{pattern}", storage_options=s3.options)
    out = copy(corpus, f"{bucket}/out", storage_options=s3.options)
    assert keys(s3, out) == ["a[1].parquet", "k=1/b.parquet"]
    assert table_of(open_corpus(out, storage_options=s3.options)) == table_of(corpus)
    assert s3.options["secret"] not in repr(corpus)


@pytest.mark.parametrize("name", ["groups.parquet", "huge.parquet", "a.jsonl", "a.jsonl.gz"])
def test_a_file_costs_a_few_requests(s3, tmp_path, name):
    if name.endswith(".parquet"):
        columns = {"id": range(len(TEXTS)), "text": TEXTS, "copy": TEXTS}
        rows = 20 if name == "groups.parquet" else None
        content = put(tmp_path / name, columns, row_group_size=rows).read_bytes()
    else:
        content = gzip.compress(LINES, 1) if name.endswith(".gz") else LINES
    sizes = FileSizes(ahead_file_bytes=0)
    if name == "huge.parquet":
        sizes = replace(sizes, prefetch_bytes=0)
    url = s3.bucket()
    s3.fs.pipe_file(f"{url}/in/{name}", content)
    before = len(s3.requests())
    corpus = open_corpus(f"{url}/in", storage_options=s3.options, records=["text"], sizes=sizes)
    assert table_of(corpus, ["text"])["text"].to_pylist() == TEXTS
    out = copy(corpus, f"{url}/out", storage_options=s3.options)
    requests = Counter(name in request for request in s3.requests()[before:])
    assert 4 <= requests[True] <= 16
    assert requests[False] <= 40
    assert table_of(open_corpus(out, storage_options=s3.options))["text"].to_pylist() == TEXTS


@pytest.mark.parametrize("hides_missing_keys", [False, True])
def test_access_to_the_outputs_alone_is_enough(s3, tmp_path, hides_missing_keys):
    source, url = put(tmp_path / "a.jsonl", '{"text": "a"}\n' * 2), s3.bucket()
    outputs = {"output": f"{url}/team/out", "summary": f"{url}/team/notes/summary.json"}
    with PrefixPolicy(s3, ["team/out/", "team/notes/"], hides_missing_keys) as policy:
        Thread(target=policy.serve_forever, args=[0.01]).start()
        job = partial(dedup.Job, source, "exact", storage_options=policy.options)
        try:
            job(**outputs).run()
            with pytest.raises(OutputError, match="is not empty"):
                job(**outputs).run()
            job(**outputs, overwrite=True, format="json").run()
            with pytest.raises(OutputError, match=r"Cannot write .*/team/other: Access Denied"):
                job(output=f"{url}/team/other").run()
        finally:
            policy.shutdown()
    assert keys(s3, url) == ["team/notes/summary.json", "team/out/a.json"]
    assert json.loads(s3.fs.cat_file(f"{url}/team/out/a.json")) == [{"text": "a"}]


def test_byte_ranges_of_a_remote_file_cover_it_once(s3):
    sizes = FileSizes(span_bytes=10**6, partition_bytes=10**6)
    s3.fs.pipe_file(url := f"{s3.bucket()}/a.jsonl", LINES)
    corpus = open_corpus(url, storage_options=s3.options, sizes=sizes)
    assert len(corpus.partitions) > 2
    assert table_of(corpus)["text"].to_pylist() == TEXTS


def test_an_object_replaced_by_one_of_its_size_is_an_error(s3):
    s3.fs.pipe_file(url := f"{s3.bucket()}/a.jsonl", b'{"text": "a"}')
    corpus = open_corpus(url, storage_options=s3.options)
    s3.fs.pipe_file(url, b'{"text": "b"}')
    with pytest.raises(DataError, match="has changed"):
        table_of(corpus)
    assert table_of(open_corpus(url, storage_options=s3.options))["text"].to_pylist() == ["b"]


def test_a_new_folder_is_unreadable_until_the_commit(s3, bucket):
    corpus = open_corpus(f"{bucket}/in", storage_options=s3.options)
    output = Output(out := f"{bucket}/out", inputs=[corpus], storage_options=s3.options)

    def work():
        files = stage(corpus, output)
        with pytest.raises(Exception, match="UNFINISHED"):
            pq.read_table(out[5:], filesystem=s3.fs)
        return files

    commit(output.folder, work)
    assert keys(s3, out) == ["a[1].parquet", "k=1/b.parquet"]


def test_old_output_survives_until_the_commit(s3, bucket):
    out = f"{bucket}/out"
    s3.fs.cp_file(f"{bucket}/in/k=1/b.parquet", f"{out}/old.parquet")
    corpus = open_corpus(f"{bucket}/in", storage_options=s3.options)
    with pytest.raises(OutputError, match="not empty"):
        copy(corpus, out, storage_options=s3.options)
    output = Output(out, inputs=[corpus], overwrite=True, storage_options=s3.options)

    def work():
        stage(corpus, output)
        assert len(pq.read_table(out[5:], filesystem=s3.fs)) == 1
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        commit(output.folder, work)
    assert keys(s3, out) == ["old.parquet"]
    for _ in range(2):
        copy(corpus, out, overwrite=True, storage_options=s3.options)
        assert keys(s3, out) == ["a[1].parquet", "k=1/b.parquet"]


def test_mistakes_get_short_errors(s3, bucket):
    corpus = open_corpus(f"{bucket}/in", storage_options=s3.options)
    for target in (bucket, f"{bucket}/in/out"):
        with pytest.raises(OutputError, match=r"holds|within"):
            copy(corpus, target, overwrite=True, storage_options=s3.options)
    with pytest.raises(OutputError, match=r"Cannot write s3://absent/out: .*bucket"):
        copy(corpus, "s3://absent/out", storage_options=s3.options)
    with pytest.raises(DataError, match="does not exist"):
        open_corpus(f"{bucket}/gone", storage_options=s3.options)


@pytest.mark.parametrize("pattern", ["in", "i*", "in/*"])
def test_an_empty_object_with_a_folders_name_is_that_folder(s3, bucket, pattern):
    for key in ("in", "in/k=1"):
        s3.fs.call_s3("put_object", Bucket=bucket[5:], Key=key)
    corpus = open_corpus(f"{bucket}/{pattern}", storage_options=s3.options)
    assert (corpus.files, corpus.skipped) == (2, ())


def test_a_glob_in_a_folder_with_brackets(s3):
    url = s3.bucket()
    for folder in ("run[1]", "run1"):
        s3.fs.pipe_file(f"{url}/{folder}/a.jsonl", json.dumps({"text": folder}).encode())
    corpus = open_corpus(f"{url}/run[1]/*.jsonl", storage_options=s3.options)
    assert table_of(corpus)["text"].to_pylist() == ["run[1]"]


def test_writing_costs_two_requests_a_file(s3):
    counts = []
    for files in (10, 50):
        content, out = {f"{n}.bin": b"data" for n in range(files)}, f"{s3.bucket()}/out"
        s3.fs.pipe({f"{out}/{name}": b"old" for name in content})
        before = len(s3.requests())
        write(out, content, overwrite=True, options=s3.options)
        counts.append(sum("/run-" not in request for request in s3.requests()[before:]))
    assert counts[1] - counts[0] == 2 * 40


def test_an_old_file_whose_name_is_not_used_again_costs_one_request(s3):
    counts = []
    for files in (10, 30):
        out = f"{s3.bucket()}/out"
        s3.fs.pipe({f"{out}/{n}.bin": b"old" for n in range(files)})
        before = len(s3.requests())
        write(out, overwrite=True, options=s3.options)
        counts.append(sum("/run-" not in request for request in s3.requests()[before:]))
        assert keys(s3, out) == list(NEW)
    assert counts[1] - counts[0] == 20


@contextmanager
def answering(status, code, chosen):
    """The requests that are `chosen` get an error in place of the server's answer."""

    async def send(session, request, send=AIOHTTPSession.send):
        if not chosen(request):
            return await send(session, request)
        body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
        response = AioAWSResponse(request.url, status, {}, None)
        response._content = body
        return response

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(AIOHTTPSession, "send", send)
        yield


def is_copy(request):
    return "x-amz-copy-source" in request.headers


@pytest.mark.parametrize("refused", [is_copy, lambda request: request.method == "DELETE"])
def test_a_store_that_refuses_to_copy_or_delete_is_found_out_before_the_work(s3, refused):
    s3.fs.pipe_file(old := f"{s3.bucket()}/out/a.bin", b"old")
    with answering(403, "AccessDenied", refused), pytest.raises(OutputError, match="AccessDenied"):
        write(old.removesuffix("/a.bin"), overwrite=True, options=s3.options, then=no_work)
    assert s3.fs.cat_file(old) == b"old"


def test_a_store_that_knows_no_conditional_deletion_will_do(s3):
    s3.fs.pipe_file(old := f"{s3.bucket()}/out/z.bin", b"old")
    with answering(400, "MalformedXML", lambda request: request.url.endswith("?delete")):
        write(out := old.removesuffix("/z.bin"), overwrite=True, options=s3.options)
    assert keys(s3, out) == list(NEW)


def test_a_summary_that_cannot_be_copied_is_found_out_before_the_work(s3, tmp_path):
    files = {"summary": locate(f"{(url := s3.bucket())}/s.json", s3.options)}
    with answering(403, "AccessDenied", is_copy), pytest.raises(OutputError, match=r"s\.json"):
        write(tmp_path / "out", text_files=files, then=no_work)
    assert keys(s3, url) == list(tmp_path.iterdir()) == []


def test_an_old_file_is_not_taken_for_a_new_one_of_its_size(s3, monkeypatch):
    out = f"{s3.bucket()}/out"
    s3.fs.pipe({f"{out}/{name}": data.upper() for name, data in NEW.items()})
    with monkeypatch.context() as patch, pytest.raises(OutputError, match="finished and kept"):
        patch.setattr(Replacement, "replace", lambda *_, **__: fail())
        write(out, overwrite=True, options=s3.options)
    s3.fs.rm(f"{out}/.daskdedup-staging", recursive=True)
    with pytest.raises(OutputError, match="cannot complete it"):
        write(out, options=s3.options, then=no_work)


def test_the_client_retries_each_kind_of_request(s3, monkeypatch):
    monkeypatch.setattr("botocore.retryhandler.random.random", lambda: 0.0)  # no pause
    failed, out = set(), f"{s3.bucket()}/out"

    def first_attempt(request):
        return (key := (request.method, request.url)) not in failed and not failed.add(key)

    with answering(503, "ServiceUnavailable", first_attempt):
        write(out, options=s3.options)
    assert {method for method, _ in failed} == {"GET", "HEAD", "PUT", "POST", "DELETE"}
    assert {name: s3.fs.cat_file(f"{out}/{name}") for name in keys(s3, out)} == NEW


def test_a_small_file_costs_a_request_for_each_pass_and_two_to_write(s3):
    url = s3.bucket()
    for number in range(20):
        s3.fs.pipe_file(f"{url}/in/{number:02}.jsonl", json.dumps({"text": TEXTS[number]}).encode())
    before = len(s3.requests())
    dedup.Job(f"{url}/in", ["exact"], output=f"{url}/out", storage_options=s3.options).run()
    requests = s3.requests()[before:]
    assert sum("/in/07.jsonl" in request for request in requests) == 3
    assert sum("/out/07.jsonl" in request for request in requests) == 1
    assert len(requests) <= 5 * 20 + 50
    written = table_of(open_corpus(f"{url}/out", storage_options=s3.options))
    assert written["text"].to_pylist() == TEXTS[:20]


def test_an_upload_that_fails_behind_the_task_fails_it(s3, bucket, monkeypatch):
    def refuse_the_first(file, final=False, upload=S3File._upload_chunk):
        if b"a[1]" in file.buffer.getvalue():
            raise PermissionError("refused")
        return upload(file, final)

    monkeypatch.setattr(S3File, "_upload_chunk", refuse_the_first)
    corpus = open_corpus(f"{bucket}/in", storage_options=s3.options)
    with pytest.raises(OutputError, match="out: refused"):
        copy(corpus, f"{bucket}/out", storage_options=s3.options)
    assert not keys(s3, f"{bucket}/out")
