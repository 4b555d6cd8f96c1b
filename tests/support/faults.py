"""Make a commit fail, or kill or suspend its process, at a chosen file operation."""

import errno
import os
import signal
import socket
import sys
import traceback
from contextlib import contextmanager
from functools import cache
from itertools import count

import pytest
from aiobotocore.client import AioBaseClient

from daskdedup.files.commit.lease import Timing
from daskdedup.files.commit.transaction import Commit

DISK_OPERATIONS = {"open", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.scandir"}

# A run whose lease stays fresh by its own clock, as in a virtual machine that is frozen.
UNAWARE = Timing(renew=1000, expiry=10_000)
# A run that takes another machine's lease over at once.
IMPATIENT = Timing(renew=1000, expiry=0.01)


def _fork(function):
    if pid := os.fork():
        return pid
    try:
        signal.alarm(120)
        os._exit(function() or 0)
    except BaseException:
        traceback.print_exc()
        os._exit(99)


def forked(function):
    """The exit status of a process that calls `function`: what it returns, or minus a signal."""
    return os.waitstatus_to_exitcode(os.waitpid(_fork(function), 0)[1])


class Elsewhere:
    """A process that passes for another machine's. It runs until `function` pauses or returns."""

    def __init__(self, function):
        def run():
            socket.gethostname = lambda: "elsewhere"
            return function()

        self._pid = _fork(run)
        status = os.waitpid(self._pid, os.WUNTRACED)[1]
        self.status = None if os.WIFSTOPPED(status) else os.waitstatus_to_exitcode(status)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wake()

    def wake(self):
        """Let it run to its end, and return its exit status."""
        if self.status is None:
            os.kill(self._pid, signal.SIGCONT)
            self.status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self.status


def pause():
    """Suspend every thread of this process, each wherever it is."""
    signal.raise_signal(signal.SIGSTOP)


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fail():
    raise OSError(errno.EIO, os.strerror(errno.EIO))


@cache
def _disk_listeners():
    """An audit hook cannot be removed, so there is one for good."""
    listeners = {}

    def hook(event, arguments):
        if event in DISK_OPERATIONS:
            for listen in listeners.values():
                listen(event, *arguments)

    sys.addaudithook(hook)
    return listeners


class Fault:
    """Calls `action` before the operation of this number, counted from the end of the work.

    A pause is counted from the very start, since a run holds its lease during the work too.
    """

    def __init__(self, number, action):
        self.number, self.action = number, action
        self.reached = False
        self._numbers = count() if action is pause else None

    def operation(self, changes):
        if self.action is kill and not changes:
            return  # a kill here would leave what a kill before the next change does
        if self._numbers and next(self._numbers) == self.number:
            self.reached = True
            self.action()

    @contextmanager
    def _armed(self):
        def counting(method):
            def call(*arguments, **keywords):
                self._numbers = self._numbers or count()
                return method(*arguments, **keywords)

            return call

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Commit, "finish", counting(Commit.finish))
            patch.setattr(Commit, "_complete", counting(Commit._complete))  # of an earlier run
            yield patch

    @contextmanager
    def on_disk(self, folder):
        def listen(event, path, *arguments):
            reads = event == "os.scandir" or (event == "open" and arguments[0] == "r")
            if str(path).startswith(str(folder)):
                self.operation(changes=not (reads or (event == "os.mkdir" and os.path.isdir(path))))

        with self._armed() as patch:
            patch.setitem(_disk_listeners(), "fault", listen)
            yield

    @contextmanager
    def on_s3(self):
        async def request(client, name, *arguments, send=AioBaseClient._make_api_call):
            self.operation(changes=not name.startswith(("Get", "Head", "List")))
            return await send(client, name, *arguments)

        with self._armed() as patch:
            patch.setattr(AioBaseClient, "_make_api_call", request)
            yield
