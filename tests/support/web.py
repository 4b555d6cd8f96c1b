"""A web server on loopback that can misbehave, and that can pass for the Hugging Face Hub."""

import gzip
import json
import re
import socket
from collections import deque
from contextlib import suppress
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest

REPO = "datasets/org/name"


class Web(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}  # by path, with or without a query
        self.headers = {}  # of every file, such as its ETag
        self.compresses = False  # as nginx does with `gzip on`
        self.gate = None  # (part of a request, the Hub's reason for refusing it)
        self.commits = {}  # the files of each of the repository's commits
        self.ranges = True
        self.failures = deque()  # (part of a request, its status or "cut"), each used once
        self.requests = []

    def commit(self, files):
        """Move the repository's main branch."""
        name = sha1(repr(files).encode()).hexdigest()
        self.commits["main"] = self.commits[name] = files
        self.head = name
        self.files |= {
            f"/{REPO}/resolve/{revision}/{path}": data
            for revision in ("main", name)
            for path, data in files.items()
        }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        web, path = self.server, unquote(urlsplit(self.path).path)
        web.requests.append(request := f"{self.command} {path}")
        if web.failures and web.failures[0][0] in request:
            if (status := web.failures.popleft()[1]) != "cut":
                self.answer(status, b"", {"Retry-After": "0"})
        elif web.gate and web.gate[0] in request:
            self.answer(403, b"", {"X-Error-Code": "GatedRepo", "X-Error-Message": web.gate[1]})
        elif match := re.fullmatch(rf"/api/{REPO}/tree/(\w+)/?(.*)", path):
            self.tree(web.commits[match[1]], match[2])
        elif path.startswith(f"/api/{REPO}"):
            self.answer(200, json.dumps({"id": "org/name", "sha": web.head}).encode())
        elif (data := web.files.get(self.path, web.files.get(path))) is None:
            self.answer(404, b"")
        elif web.compresses and "gzip" in (self.headers["Accept-Encoding"] or ""):
            # nginx then ignores a range, and announces no length.
            headers = {"Content-Encoding": "gzip", "Content-Length": None}
            self.answer(200, gzip.compress(data, 1), web.headers | headers)
        elif web.ranges and (match := re.match(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")):
            self.answer(206, data[int(match[1]) : int(match[2]) + 1], web.headers)
        else:
            self.answer(200, data, web.headers)

    do_HEAD = do_GET

    def tree(self, files, folder):
        prefix, entries = f"{folder}/" if folder else "", {}
        for path, data in files.items():
            if path.startswith(prefix):
                parts = path.removeprefix(prefix).split("/")
                depths = len(parts) if "recursive=true" in self.path.lower() else 1
                for depth in range(1, depths + 1):
                    name = prefix + "/".join(parts[:depth])
                    kind = "file" if name == path else "directory"
                    oid = sha1(data).hexdigest()
                    entries[name] = {"type": kind, "path": name, "size": len(data), "oid": oid}
        if entries:
            self.answer(200, json.dumps(list(entries.values())).encode())
        else:
            self.answer(404, b"", {"X-Error-Code": "EntryNotFound"})

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            with suppress(ConnectionError):
                self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    with Web() as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def loopback_only(monkeypatch):
    """No other host can be reached meanwhile."""
    look_up = socket.getaddrinfo

    def checked(host, *arguments, **options):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", checked)


@pytest.fixture
def hub(web, loopback_only, monkeypatch):
    """The storage options that lead hf:// to `web`."""
    # As HF_ENDPOINT would set them.
    template = web.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", web.url)
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    return {"endpoint": web.url, "token": "hf_testing"}
