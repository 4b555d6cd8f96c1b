"""Many small files from S3 to S3, on a loopback server that answers each request late."""

import argparse
import io
import os
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import fsspec
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import load_texts, markdown, timed
from daskdedup.files.concurrency import concurrently

MAX_REQUESTS = 6  # for a file, beside a few for each hundred files
MAX_SHARE = 0.2  # of the time that 0.1.0 took
SECONDS_IN_0_1 = 412 / 2000  # for a file, with 50 ms of latency

SERVER = """
import logging, sys, threading, time
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

logging.getLogger("werkzeug").setLevel(logging.ERROR)
s3, log = DomainDispatcherApplication(create_backend_app), open(sys.argv[1], "a", buffering=1)

def late(request, respond):
    def logged(status, headers, *rest):
        size = dict(headers).get("Content-Length", 0)
        log.write(f"{request['REQUEST_METHOD']} {size}\\n")
        return respond(status, headers, *rest)

    time.sleep(float(sys.argv[2]))
    return s3(request, logged)

server = make_server("127.0.0.1", 0, late, threaded=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.port, flush=True)
sys.stdin.read()
"""


class Server(NamedTuple):
    pid: int
    storage: dict  # the options with which to reach it
    log: Path

    def requests(self):
        """The method of each request in the log, and the size of its answer."""
        return [(m, int(size)) for m, size in map(str.split, self.log.read_text().splitlines())]


@contextmanager
def late_server(seconds):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with TemporaryDirectory() as folder:
        log = Path(folder, "requests")
        with subprocess.Popen([sys.executable, "-c", SERVER, log, str(seconds)], **pipes) as server:
            endpoint = f"http://127.0.0.1:{int(server.stdout.readline())}"
            storage = {"endpoint_url": endpoint, "key": "testing", "secret": "testing"}
            try:
                yield Server(server.pid, storage, log)
            finally:
                server.kill()


def upload(fs, texts, files, rows):
    def one(number):
        chosen = texts.take([(number * rows + row) % len(texts) for row in range(rows)])
        # Numbered, so that every file keeps rows and is written.
        table = pa.table({"text": [f"{number} {text}" for text in chosen.to_pylist()]})
        pq.write_table(table, data := io.BytesIO())
        fs.pipe_file(f"corpus/in/{number:05}.parquet", data.getvalue())

    fs.mkdir("corpus")
    concurrently(one, range(files))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file of real text, in a column `text`")
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--rows", type=int, default=10, help="in each file")
    parser.add_argument("--method", default="exact")
    options = parser.parse_args()
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with late_server(0.05) as server:
        fs = fsspec.filesystem("s3", use_listings_cache=False, **server.storage)
        upload(fs, load_texts(options.corpus), options.files, options.rows)
        server.log.write_text("")
        command = [sys.executable, "-m", "daskdedup", options.method, "s3://corpus/in"]
        command += ["-o", "s3://corpus/out", "--threads", "2", "-q"]
        command += [f"--storage-option={key}={value}" for key, value in server.storage.items()]
        serving = -sum(psutil.Process(server.pid).cpu_times()[:2])
        seconds, _ = timed(subprocess.run, command, check=True)
        serving += sum(psutil.Process(server.pid).cpu_times()[:2])
        cpu = os.times().children_user + os.times().children_system
        requests = Counter(method for method, _ in server.requests())
        assert len(fs.find("corpus/out")) == options.files
    each = requests.total() / options.files
    row = (
        f"`{options.method}`",
        f"{seconds:.0f} s",
        f"{cpu:.0f} s",
        f"{serving:.0f} s",
        f"{each:.2f}",
    )
    print(
        markdown(["Method", "Time", "CPU", "The server's CPU", "Requests a file"], [row]),
        dict(requests),
    )
    sys.exit(each > MAX_REQUESTS + 0.1 or seconds > MAX_SHARE * SECONDS_IN_0_1 * options.files)


if __name__ == "__main__":
    main()
