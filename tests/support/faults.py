"""Make a commit fail, or kill its process, at a chosen file operation."""

import errno
import os
import signal
import sys
import traceback
from contextlib import contextmanager
from itertools import count

import pytest
from aiobotocore.client import AioBaseClient

from daskdedup.files import commit

DISK_OPERATIONS = {"open", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.scandir"}


def forked(function):
    """The exit status of a process that calls `function`: what it returns, or minus a signal."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        signal.alarm(60)
        os._exit(function() or 0)
    except BaseException:
        traceback.print_exc()
        os._exit(99)


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fail():
    raise OSError(errno.EIO, os.strerror(errno.EIO))


class Fault:
    """Calls `action` before the operation of this number, counted from the start of the commit."""

    def __init__(self, number, action):
        self.number, self.action = number, action
        self.reached = False
        self._numbers = None

    def operation(self):
        if self._numbers and next(self._numbers) == self.number:
            self.reached = True
            self.action()

    @contextmanager
    def _armed(self):
        def start(deferred=commit.signals_deferred):
            self._numbers = count()
            return deferred()

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(commit, "signals_deferred", start)
            yield patch

    def on_disk(self, folder):
        """Only for a forked process, since an audit hook stays for good."""

        def hook(event, arguments):
            if event in DISK_OPERATIONS and str(arguments[0]).startswith(str(folder)):
                self.operation()

        sys.addaudithook(hook)
        return self._armed()

    @contextmanager
    def on_s3(self):
        async def request(client, name, *arguments, send=AioBaseClient._make_api_call):
            # A kill before a read leaves what a kill before the next change does.
            if self.action is not kill or not name.startswith(("Get", "Head", "List")):
                self.operation()
            return await send(client, name, *arguments)

        with self._armed() as patch:
            patch.setattr(AioBaseClient, "_make_api_call", request)
            yield
