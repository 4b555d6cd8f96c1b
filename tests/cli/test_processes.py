"""The command as a real process: signals, limits, clusters and S3."""

import ipaddress
import os
import pty
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import pyarrow.parquet as pq
import pytest

import daskdedup.dataframe as dedup
from support.jobs import COMMAND, command, corpus, load, save, table_of

# Stops the job for good at the first report from a stage, so that a signal can meet it there.
STALL = """
import os, signal, time
from daskdedup.engine.progress import Tracker

def advance(self, task, share=1.0, original=Tracker.advance):
    while self.name == os.environ["STALL"] and share:
        original(self, task, 0.5)
        open(os.environ["STALLED"], "w").close()
        time.sleep(0.05)
    original(self, task, share)

Tracker.advance = advance
if __name__ == "__main__":
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # whatever the tests were started with
    from daskdedup.cli import main
    main()
"""

# At one step of the commit, waits until its terminal has been closed, and then gets two SIGHUP.
HANG_UP = """
import os, signal, sys
from daskdedup.files.commit.replacement import Replacement

def step(*arguments, original=Replacement.{step}):
    os.write(1, b"ready")
    sys.stdin.readline()
    os.killpg(0, signal.SIGHUP)
    signal.raise_signal(signal.SIGHUP)
    original(*arguments)

Replacement.{step} = step
if __name__ == "__main__":
    signal.signal(signal.SIGHUP, signal.{handler})
    from daskdedup.cli import main
    main()
"""


@pytest.fixture
def expected(tmp_path):
    docs = dedup.read_parquet(save(table_of(corpus()), tmp_path / "in", 3))
    dedup.write(dedup.exact(docs), tmp_path / "expected")
    return load(tmp_path / "expected")


class Stalled:
    """`daskdedup exact` on a terminal, stuck in one stage."""

    def __init__(self, folder, stage, *options):
        (folder / "stall.py").write_text(STALL)
        (folder / "scratch").mkdir()
        settings = {"STALL": stage, "STALLED": folder / "stalled", "TMPDIR": folder / "scratch"}
        self.terminal, screen = pty.openpty()
        self.shown = ""
        self.process = psutil.Popen(
            [sys.executable, "stall.py", "exact", "in", "-o", "out", *options],
            cwd=folder,
            env=os.environ | settings | {"TERM": "xterm"},
            stderr=screen,
            start_new_session=True,
        )
        os.close(screen)
        self.watch(lambda: self.ended() or ((folder / "stalled").exists() and stage in self.shown))
        assert not self.ended(), self.shown
        self.family = [self.process, *self.process.children(recursive=True)]

    def ended(self):
        return self.process.poll() is not None

    def watch(self, done):
        deadline = time.monotonic() + 120
        while not done():
            assert time.monotonic() < deadline, self.shown
            if select.select([self.terminal], [], [], 0.05)[0]:
                with suppress(OSError):  # the other end is closed
                    self.shown += os.read(self.terminal, 2**16).decode(errors="replace")

    def end(self, number):
        os.killpg(self.process.pid, number)  # as a terminal does
        self.watch(self.ended)
        self.watch(lambda: not any(map(running, self.family)))
        with suppress(OSError):
            self.shown += os.read(self.terminal, 2**16).decode(errors="replace")
        os.close(self.terminal)
        return self.process.returncode

    def hang_up(self):
        """Close the terminal. Both the shell and the system then send the signal."""
        os.close(self.terminal)
        for _ in range(2):
            os.killpg(self.process.pid, signal.SIGHUP)
            time.sleep(0.01)
        status = self.process.wait(120)
        deadline = time.monotonic() + 120
        while any(map(running, self.family)):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return status


def running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("stage", "options"),
    [
        ("exact: sign", []),
        ("exact: find", []),
        ("write", []),
        ("write", ["--workers", "2", "--memory-limit", "1GB"]),
    ],
)
def test_ctrl_c_shows_progress_and_leaves_nothing(expected, tmp_path, stage, options):
    job = Stalled(tmp_path, stage, *options)
    sockets = [each for process in job.family for each in process.net_connections()]
    listening = [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]
    assert job.end(signal.SIGINT) == 130
    assert bool(listening) == bool(options)
    assert all(ipaddress.ip_address(address).is_loopback for address in listening)
    assert "Interrupted" in job.shown
    assert "Traceback" not in job.shown
    assert sorted(os.listdir(tmp_path)) == ["expected", "in", "scratch", "stall.py", "stalled"]
    assert os.listdir(tmp_path / "scratch") == []


@pytest.mark.parametrize("options", [[], ["--workers", "1"]])
def test_a_closed_terminal_stops_the_job_and_leaves_nothing(expected, tmp_path, options):
    assert Stalled(tmp_path, "write", *options).hang_up() == 130
    assert sorted(os.listdir(tmp_path)) == ["expected", "in", "scratch", "stall.py", "stalled"]
    assert os.listdir(tmp_path / "scratch") == []


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_signal_to_all_processes_gives_one_message(expected, tmp_path, number):
    job = Stalled(tmp_path, "write", "--workers", "1")
    assert job.end(number) == 130
    assert "Interrupted" in job.shown
    assert "Traceback" not in job.shown and "Warning" not in job.shown
    assert os.listdir(tmp_path / "scratch") == []


@pytest.mark.parametrize(
    ("handler", "step", "options"),
    [
        ("SIG_DFL", "put_markers", []),
        ("SIG_DFL", "put_markers", ["--workers", "1"]),
        ("SIG_IGN", "prepare", []),
    ],
    ids=["in the commit", "in the commit, with workers", "under nohup"],
)
def test_a_hang_up_that_must_not_stop_the_job(expected, tmp_path, handler, step, options):
    (tmp_path / "hang_up.py").write_text(HANG_UP.format(handler=handler, step=step))
    terminal, screen = pty.openpty()
    line = [sys.executable, "hang_up.py", "exact", "in", "-o", "out", *options]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": screen}
    with subprocess.Popen(line, cwd=tmp_path, start_new_session=True, **pipes) as process:
        os.close(screen)
        while process.stdout not in select.select([process.stdout, terminal], [], [])[0]:
            os.read(terminal, 2**16)
        os.close(terminal)
        process.communicate(b"\n", timeout=120)
    assert (process.returncode, load(tmp_path / "out")) == (0, expected)
    assert sorted(os.listdir(tmp_path)) == ["expected", "hang_up.py", "in", "out"]


def test_the_next_command_removes_the_scratch_data_of_killed_workers(expected, tmp_path):
    Stalled(tmp_path, "write", "--workers", "1").end(signal.SIGKILL)
    assert list(tmp_path.glob("scratch/**/blocks/*"))
    settings = os.environ | {"TMPDIR": tmp_path / "scratch"}
    assert command("exact", "in", "-o", "out", cwd=tmp_path, env=settings).returncode == 0
    assert os.listdir(tmp_path / "scratch") == []


def test_the_same_command_after_a_kill_gives_a_clean_runs_output(expected, tmp_path):
    Stalled(tmp_path, "write", "--work-dir", "work").end(signal.SIGKILL)
    with pytest.raises(FileNotFoundError):
        pq.read_table(tmp_path / "out")
    checkpoint = min((tmp_path / "work").iterdir())
    checkpoint.write_bytes(checkpoint.read_bytes()[:100])
    result = command("exact", "in", "-o", "out", "--work-dir", "work", cwd=tmp_path)
    assert "300  documents whose signatures came from the work folder" in result.stderr
    assert load(tmp_path / "out") == expected
    assert not [name for name in os.listdir(tmp_path) if name.startswith(".")]
    assert os.listdir(tmp_path / "scratch") == []


def test_a_thousand_files_need_few_descriptors_and_partitions(tmp_path):
    save(table_of([f"text {i // 2}" for i in range(2000)]), tmp_path / "in", 1000)
    assert dedup.read_parquet(tmp_path / "in").npartitions < 20
    line = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *COMMAND, "exact", "in", "-o", "out"]
    subprocess.run(line, cwd=tmp_path, check=True)
    assert len(os.listdir(tmp_path / "out")) == 1000
    assert pq.read_table(tmp_path / "out")["id"].to_pylist() == list(range(0, 2000, 2))


def test_a_cluster_that_shares_no_folder_works_through_s3(expected, tmp_path, s3):
    bucket = s3.bucket()
    s3.fs.put(str(tmp_path / "in"), f"{bucket}/in", recursive=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    services = {
        "scheduler": ["scheduler", "--port", str(port), *local],
        "first": ["worker", address, "--nthreads", "1", "--no-nanny", *local],
        "second": ["worker", address, "--nthreads", "1", "--no-nanny", *local],
    }
    with ExitStack() as stack, (tmp_path / "log").open("w") as log:
        for name, arguments in services.items():
            (home := tmp_path / name).mkdir()
            line = [sys.executable, "-m", "dask", *arguments]
            service = subprocess.Popen(
                line, cwd=home, env=os.environ | {"TMPDIR": home}, stderr=log
            )
            stack.enter_context(service)
            stack.callback(service.kill)
        storage = [f"--storage-option={name}={value}" for name, value in s3.options.items()]
        result = command(
            *("exact", f"{bucket}/in", "-o", f"{bucket}/out", "--work-dir", f"{bucket}/work"),
            *("--scheduler", address, "--summary", tmp_path / "run.json", *storage),
        )
    assert result.returncode == 0, result.stderr
    s3.fs.get(f"{bucket}/out", str(tmp_path / "out"), recursive=True)
    assert load(tmp_path / "out") == expected
    assert len(s3.fs.glob(f"{bucket}/work/*.keys")) == 3
    said = result.stderr + (tmp_path / "run.json").read_text() + (tmp_path / "log").read_text()
    assert s3.options["secret"] not in said
