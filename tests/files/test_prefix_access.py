"""Access to one prefix of a bucket, with the real clients of S3, Google Cloud Storage and Azure."""

import os
from contextlib import ExitStack
from functools import partial
from threading import Thread

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.storage.access import is_denied
from daskdedup.files.storage.location import locate
from daskdedup.files.storage.tree import Tree
from support.buckets import DENIALS, Bucket
from support.files import names_in, table_of

# Read when gcsfs is imported. It would ask Google for credentials, and for each bucket's kind.
os.environ.update(NO_GCE_CHECK="true", GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT="false")

pytestmark = pytest.mark.parametrize("protocol", DENIALS)

ANONYMOUS = {
    "s3": DENIALS["s3"],
    "gs": (401, "required", "Anonymous caller does not have storage.objects.get access."),
    "az": (401, "NoAuthenticationInformation", "Server failed to authenticate the request."),
}
OTHER_FAILURES = {
    "s3": [(403, "RequestTimeTooSkewed", "Wrong clock"), (400, "ExpiredToken", "Expired")],
    "gs": [(403, "rateLimitExceeded", "Too many requests"), (400, "required", "Bad request")],
    "az": [(403, "AccountIsDisabled", "Disabled"), (400, "InvalidInput", "Bad request")],
}


@pytest.fixture
def serve(protocol, loopback_only):
    """Starts a server with these objects."""

    def serve(objects):
        bucket = stack.enter_context(Bucket(protocol))
        bucket.objects = objects
        Thread(target=bucket.serve_forever, args=[0.01]).start()
        stack.callback(bucket.shutdown)
        return bucket

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def table(serve, tmp_path):
    """A bucket with a Delta table under team/table/, which has deleted a row."""
    rows = pa.table({"text": ["kept", "deleted"], "tag": ["a", "a"]})
    write_deltalake(tmp_path, rows, partition_by=["tag"])
    DeltaTable(tmp_path).delete("text = 'deleted'")
    return serve({f"team/table/{n}": (tmp_path / n).read_bytes() for n in names_in(tmp_path)})


def corpus_of(bucket, path):
    return open_corpus(f"{bucket.url}/{path}", storage_options=bucket.options)


@pytest.mark.parametrize("allowed", ["", "team/", "team/crawl/"])
@pytest.mark.parametrize("inside", ["", "/", "/*.jsonl", "/*", "/**/*.jsonl", "/a.jsonl"])
def test_access_to_the_input_alone_is_enough(serve, allowed, inside):
    lines = b'{"text": "a"}\n{"text": "a"}\n{"text": "b"}\n'
    bucket = serve({"team/crawl/a.jsonl": lines, "team/crawl/_SUCCESS": b"", "other/b.jsonl": b""})
    bucket.allowed = allowed
    url = f"{bucket.url}/team/crawl{inside}"
    summary = dedup.Job(url, ["exact"], dry_run=True, storage_options=bucket.options).run()
    assert (summary["documents_in"], summary["documents_out"]) == (3, 2)


def test_the_granted_prefix_may_be_empty(serve, protocol):
    bucket = serve({"other/a.jsonl": b""})
    bucket.allowed, bucket.hides_missing_keys = "team/out/", protocol == "s3"
    tree = Tree(locate(f"{bucket.url}/team/out", bucket.options))
    assert (tree.files(), tree.entry("a"), tree.read("a")) == ({}, None, None)
    with pytest.raises(DataError, match="does not exist"):
        corpus_of(bucket, "team/out")


def test_a_folder_that_may_not_be_listed_is_not_taken_for_empty(serve):
    bucket = serve({"other/a.jsonl": b""})
    bucket.allowed = "team/"
    tree = Tree(locate(f"{bucket.url}/other", bucket.options))
    for look in (tree.files, partial(tree.entry, "a.jsonl"), partial(tree.read, "a.jsonl")):
        with pytest.raises(Exception) as error:
            look()
        assert is_denied(error.value)


def test_a_public_folder_is_read_without_credentials(serve, protocol):
    bucket = serve({"public/a.jsonl": b'{"text": "a"}'})
    bucket.allowed, bucket.refusal = "public/", ANONYMOUS[protocol]
    assert len(table_of(corpus_of(bucket, "public"))) == 1


def test_input_outside_the_prefix_is_not_called_missing(table):
    table.allowed = "other/"
    with pytest.raises(DataError, match=r"Cannot list .*team/table: .*your access"):
        corpus_of(table, "team/table")


@pytest.mark.parametrize("inside", ["", "/tag=a", "/*/*.parquet"])
def test_a_delta_table_is_found_with_access_to_it_alone(table, protocol, inside):
    table.allowed, table.hides_missing_keys = "team/table/", protocol == "s3"
    assert table_of(corpus_of(table, f"team/table{inside}"))["text"].to_pylist() == ["kept"]


@pytest.mark.parametrize("failure", [0, 1])
def test_another_failure_of_the_look_for_a_log_lets_no_deleted_row_through(
    table, protocol, failure
):
    table.allowed, table.refusal = "team/table/tag=a/", OTHER_FAILURES[protocol][failure]
    with pytest.raises(DataError, match=r"Cannot list .*team/table/tag=a"):
        corpus_of(table, "team/table/tag=a/*.parquet")


def test_one_key_on_two_servers_is_two_files(serve):
    first, second = (serve({"a.jsonl": b'{"text": "a"}'}) for _ in range(2))
    tokens = [corpus_of(bucket, "a.jsonl").token for bucket in (first, first, second)]
    assert tokens[0] == tokens[1] != tokens[2]
