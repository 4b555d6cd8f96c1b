"""A real S3 server on loopback, in a process of its own, that logs every request."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import fsspec
import pytest

SERVER = """
import sys
from moto.server import ThreadedMotoServer

server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()  # ends with the tests, however they end
"""


@dataclass(frozen=True)
class S3:
    options: dict  # for storage_options=
    log: Path

    @property
    def fs(self):
        return fsspec.filesystem("s3", use_listings_cache=False, **self.options)

    def bucket(self):
        """The URL of a new, empty bucket."""
        name = uuid4().hex
        self.fs.mkdir(name)
        return f"s3://{name}"

    def requests(self):
        """Every request so far, as "METHOD /bucket/key"."""
        return re.findall(r"([A-Z]+ /\S*) HTTP/", self.log.read_text())


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    log = tmp_path_factory.mktemp("s3") / "requests.log"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        log.open("w") as errors,
        subprocess.Popen([sys.executable, "-c", SERVER], stderr=errors, **pipes) as server,
    ):
        endpoint = f"http://127.0.0.1:{int(server.stdout.readline())}"
        yield S3({"endpoint_url": endpoint, "key": "testing", "secret": "secret-of-tests"}, log)
