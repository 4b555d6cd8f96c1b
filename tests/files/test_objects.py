"""Conditional deletion, through the real clients of Google Cloud Storage and Azure."""

import base64
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import pytest

from daskdedup.files.storage.objects import delete_versions


class Handler(BaseHTTPRequestHandler):
    """Deletes an object unless the request names another version than its current one."""

    def do_DELETE(self):
        url, versions = urlsplit(self.path), self.server.versions
        name = url.path.rpartition("/")[2]
        [wanted] = parse_qs(url.query).get("ifGenerationMatch", [self.headers["If-Match"]])
        matches = wanted is None or wanted.strip('"') == versions[name]
        if matches:
            del versions[name]
        self.send_response(202 if matches else 412)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def gcs(url):
    return pytest.importorskip("gcsfs.core").GCSFileSystem("p", token="anon", endpoint_url=url)


def azure(url):
    account = f"AccountName=account;AccountKey={base64.b64encode(b'testing').decode()}"
    connection = f"DefaultEndpointsProtocol=http;{account};BlobEndpoint={url}/account;"
    return pytest.importorskip("adlfs").AzureBlobFileSystem(connection_string=connection)


@pytest.mark.parametrize("client", [gcs, azure])
def test_an_object_that_was_written_again_is_not_deleted(server, monkeypatch, client):
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    server.versions = {"same": "1", "changed": "2"}
    fs = client(f"http://127.0.0.1:{server.server_port}")
    assert delete_versions(fs, {"bucket/same": "1", "bucket/changed": "1"}) == ["bucket/changed"]
    assert server.versions == {"changed": "2"}
