"""How many threads the in-memory functions use if they are not told."""

import builtins
import io
import os

import pytest

from daskdedup.memory.options import threads_for


@pytest.mark.parametrize(("quota", "threads"), [("100000", 1), ("250000", 3), ("max", 64)])
def test_a_cgroups_cpu_quota_limits_the_threads(monkeypatch, quota, threads):
    real_open = open

    def open_in_container(path, *arguments, **options):
        if str(path) == "/proc/self/cgroup":
            return io.StringIO("0::/\n")
        if str(path) == "/sys/fs/cgroup/cpu.max":
            return io.StringIO(f"{quota} 100000\n")
        if str(path).startswith("/sys/fs/cgroup/"):
            raise FileNotFoundError(path)
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(builtins, "open", open_in_container)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr("psutil.Process.cpu_affinity", lambda _: list(range(64)))
    assert (threads_for(None, 2**30), threads_for(8, 2**30)) == (threads, 8)
