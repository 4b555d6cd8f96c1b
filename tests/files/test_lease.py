import os
import signal
import threading
import time

import pytest

from daskdedup.errors import OutputError
from daskdedup.files import lease
from daskdedup.files.location import locate
from daskdedup.files.tree import Tree
from support.faults import forked, kill
from support.folders import NEW, OLD, no_work, write


@pytest.fixture(params=["disk", "s3"])
def out(request, tmp_path):
    if request.param == "disk":
        return locate(tmp_path / "out")
    s3 = request.getfixturevalue("s3")
    return locate(f"{s3.bucket()}/out", s3.options)


def again(location):
    """For a forked process, which needs a client of its own."""
    return locate(str(location), location.fs.storage_options)


def content(out):
    return {name: Tree(out).read(name) for name in Tree(out).sizes()}


def move_to_another_machine(monkeypatch, renew, expiry):
    monkeypatch.setattr(lease, "_machine", lambda: "another")
    monkeypatch.setattr(lease, "RENEW_SECONDS", renew)
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", expiry)


def test_a_second_run_is_refused_even_while_the_first_is_suspended(out):
    if not (first := os.fork()):
        try:
            write(again(out), then=lambda: signal.raise_signal(signal.SIGSTOP))
        finally:
            os._exit(0)
    os.waitpid(first, os.WUNTRACED)
    try:
        with pytest.raises(OutputError, match=f"being written by process {first} on "):
            write(out, OLD, overwrite=True, then=no_work)
    finally:
        os.kill(first, signal.SIGCONT)
        os.waitpid(first, 0)
    assert content(out) == NEW


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_second_run_is_refused_in_this_process_and_on_another_machine(
    out, monkeypatch, elsewhere
):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.1)

    def second_run():
        if elsewhere:
            move_to_another_machine(monkeypatch, renew=0.1, expiry=60)
        with pytest.raises(OutputError, match="being written by"):
            write(out, OLD, overwrite=True, then=no_work)

    write(out, then=second_run)
    assert content(out) == NEW


@pytest.mark.parametrize("elsewhere", [False, True])
def test_only_another_machine_waits_after_a_kill(out, monkeypatch, caplog, elsewhere):
    assert forked(lambda: write(again(out), OLD, then=kill)) == -signal.SIGKILL
    if elsewhere:
        move_to_another_machine(monkeypatch, renew=0.1, expiry=0.2)
    write(out)
    assert content(out) == NEW
    assert ("Waiting up to" in caplog.text) == elsewhere


def test_a_run_that_was_taken_for_dead_changes_nothing(out, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 1000)

    def take_over():
        move_to_another_machine(monkeypatch, renew=0.1, expiry=0.1)
        write(out)

    with pytest.raises(OutputError, match="another run took the folder over"):
        write(out, OLD, overwrite=True, then=take_over)
    assert content(out) == NEW


def test_of_runs_that_start_together_at_most_one_works(tmp_path):
    start, working, most = threading.Barrier(6), set(), []

    def work():
        working.add(me := threading.get_ident())
        time.sleep(0.02)
        most.append(len(working))
        working.remove(me)

    def run(number):
        start.wait()
        time.sleep(number * 0.002)
        for _ in range(200):
            try:
                return write(tmp_path / "out", overwrite=True, then=work)
            except OutputError:
                time.sleep(0.01 * (number + 1))
        return None

    threads = [threading.Thread(target=run, args=[number]) for number in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert set(most) == {1}
    assert content(locate(tmp_path / "out")) == NEW
