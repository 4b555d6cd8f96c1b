import os
import signal
import threading
import time
from contextlib import ExitStack

import pytest
from s3fs import S3FileSystem

from daskdedup.errors import OutputError
from daskdedup.files.commit.fence import FolderFence
from daskdedup.files.commit.lease import Lease, Timing
from daskdedup.files.commit.replacement import Replacement
from daskdedup.files.commit.transaction import Commit, Finished
from daskdedup.files.storage.location import locate
from daskdedup.files.storage.tree import Tree
from support.faults import IMPATIENT, UNAWARE, Elsewhere, forked, kill, pause
from support.files import commit
from support.folders import NEW, OLD, folder_at, no_work, stage, write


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


def move_to_another_machine(monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "another")


def losing(function):
    """For a forked process: it fails unless `function` reports a lost lease."""

    def run():
        with pytest.raises(OutputError, match="lost its lease"):
            function()

    return run


def before_each_move(action):
    """For a forked process: call `action(source, target)` just before each rename or S3 copy."""

    def rename(fence, source, target, original=FolderFence._rename):
        action(source, target)
        original(fence, source, target)

    def call_s3(fs, method, *more, original=S3FileSystem.call_s3, **request):
        if method == "copy_object":
            action(
                *(f"{each['Bucket']}/{each['Key']}" for each in (request["CopySource"], request))
            )
        return original(fs, method, *more, **request)

    FolderFence._rename, S3FileSystem.call_s3 = rename, call_s3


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
    timing = Timing(renew=0.1, expiry=60)

    def second_run():
        if elsewhere:
            move_to_another_machine(monkeypatch)
        with pytest.raises(OutputError, match="being written by"):
            write(out, OLD, overwrite=True, then=no_work, timing=timing)

    write(out, then=second_run, timing=timing)
    assert content(out) == NEW


@pytest.mark.parametrize("elsewhere", [False, True])
def test_only_another_machine_waits_after_a_kill(out, monkeypatch, caplog, elsewhere):
    assert forked(lambda: write(again(out), OLD, then=kill)) == -signal.SIGKILL
    if elsewhere:
        move_to_another_machine(monkeypatch)
    write(out, timing=Timing(renew=0.1, expiry=0.2))
    assert content(out) == NEW
    assert ("Waiting up to" in caplog.text) == elsewhere


def test_a_run_that_was_taken_for_dead_changes_nothing(out, monkeypatch):
    def take_over():
        move_to_another_machine(monkeypatch)
        write(out, timing=IMPATIENT)

    with pytest.raises(OutputError, match="another run took the folder over"):
        write(out, OLD, overwrite=True, then=take_over, timing=UNAWARE)
    assert content(out) == NEW


@pytest.mark.parametrize("resumable", [False, True])
def test_a_run_that_wakes_in_its_work_leaves_none_of_it(out, resumable):
    def first_run():
        folder = folder_at(again(out))
        commit(folder, lambda: pause() or stage(folder, OLD), resumable=resumable, timing=UNAWARE)

    with Elsewhere(losing(first_run)) as first:
        write(out, resumable=resumable, timing=IMPATIENT)
        assert first.wake() == 0
    assert content(out) == NEW


def test_a_run_that_fails_after_a_takeover_does_not_clear_the_stage(out):
    def first_run():
        write(again(out), OLD, then=lambda: pause() or 1 / 0, timing=UNAWARE)

    with Elsewhere(losing(first_run)) as first:
        write(out, then=first.wake, timing=IMPATIENT)
        assert first.status == 0
    assert content(out) == NEW


@pytest.mark.parametrize(
    ("job", "wakes_before"),
    [("job", "replace"), ("job", "end"), ("another", "change"), ("another", "await_files")],
)
@pytest.mark.parametrize("step", ["remove", "move"])
def test_many_operations_that_are_under_way_do_no_harm(out, monkeypatch, step, job, wakes_before):
    """Every thread of the first run is past its last check, and about to ask the store."""
    old = {f"old-{n}.bin": b"old" for n in range(16)}
    new = {f"new-{n}.bin": b"new" for n in range(16)}
    write(out, old)
    barrier, prefix = threading.Barrier(16, pause), "/old-" if step == "remove" else "/new-"

    def first_run():
        before_each_move(lambda *paths: any(prefix in each for each in paths) and barrier.wait())
        write(again(out), new, overwrite=True, timing=UNAWARE)

    with Elsewhere(losing(first_run)) as first:
        original = getattr(Replacement, wakes_before)

        def after_waking(*arguments, **keywords):
            first.wake()
            return original(*arguments, **keywords)

        monkeypatch.setattr(Replacement, wakes_before, after_waking)
        assert first.status is None
        write(out, old, job=job, overwrite=True, timing=IMPATIENT)
        assert first.status == 0
    assert content(out) == (new if job == "job" else old)


def test_a_late_request_to_delete_spares_the_same_bytes_written_again(s3, monkeypatch):
    out = locate(f"{s3.bucket()}/out", s3.options)
    write(out, OLD)

    def call_s3(fs, method, *more, original=S3FileSystem.call_s3, **request):
        if method == "delete_objects" and "out/z.bin" in str(request["Delete"]):
            pause()
        return original(fs, method, *more, **request)

    def first_run():
        monkeypatch.setattr(S3FileSystem, "call_s3", call_s3)
        write(again(out), overwrite=True, timing=UNAWARE)

    with Elsewhere(losing(first_run)) as first:
        assert first.status is None
        write(out, OLD, job="another", overwrite=True, timing=IMPATIENT)
        assert first.wake() == 0
    assert content(out) == OLD


@pytest.mark.parametrize("clock", ["monotonic", "time"])
def test_a_run_asks_again_once_either_clock_has_run_on(s3, monkeypatch, clock):
    """The store would make this copy, since its source is still there."""
    folder = folder_at(f"{s3.bucket()}/out", options=s3.options)
    target, staging = Tree(folder.target), {folder.target: Tree(folder.staging)}
    [file] = stage(folder, {"a.bin": b"a"})
    first = Lease(staging, [], UNAWARE)
    move_to_another_machine(monkeypatch)
    second = Lease(staging, [], IMPATIENT)
    with ExitStack() as stack:
        for each in (first, second):
            stack.callback(each.release)
            each.acquire()
        fence = first.fences[folder.target]
        now = getattr(time, clock)
        monkeypatch.setattr(time, clock, lambda: now() + UNAWARE.expiry)
        with pytest.raises(OutputError, match="lost its lease"):
            fence.move(folder.staging / file.key, target, file.name, file.size)
        monkeypatch.undo()
    assert target.read(file.name) is None


@pytest.mark.parametrize("store", ["disk", "s3"])
def test_a_summary_on_any_store_is_not_written_after_a_takeover(out, s3, tmp_path, store):
    summary = locate(f"{tmp_path if store == 'disk' else s3.bucket()}/s/summary", s3.options)

    def run(text, timing):
        folder = folder_at(again(out), overwrite=True)
        with Commit([folder], job=text, text_files={"s": again(summary)}, timing=timing) as running:
            running.finish(Finished([stage(folder)], texts={"s": text}))

    def first_run():
        before_each_move(lambda _, target: target == summary.path and pause())
        run("first", UNAWARE)

    with Elsewhere(losing(first_run)) as first:
        assert first.status is None
        run("second", IMPATIENT)
        assert first.wake() == 0
    assert content(summary.parent) == {"summary": b"second"}


def test_the_lease_of_a_killed_run_of_an_earlier_version_is_taken_over(out):
    Tree(out).put(".daskdedup-staging/run-node-1-2-machine-abc", b"7")
    write(out, timing=IMPATIENT)
    assert content(out) == NEW


def test_a_run_that_began_before_the_folder_was_made_is_not_overlooked(tmp_path):
    early = folder_at(out := tmp_path / "out")
    out.mkdir()
    late = folder_at(out)
    assert early.staging != late.staging
    for first, second in ((early, late), (late, early)):
        with Commit([first], job="first"), pytest.raises(OutputError):
            commit(second, no_work)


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
