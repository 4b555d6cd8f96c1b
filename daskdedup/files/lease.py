"""One run at a time for each output, on storage that has no locks.

A run keeps a file in each of its stages, whose name says which process it is, and rewrites it
every few seconds. It writes the file first and then looks for others, so of two runs at least one
sees the other. A process of this machine is asked for directly. One elsewhere counts as dead once
its file has stopped changing, which needs no agreement between clocks.
"""

import logging
import os
import re
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from uuid import uuid4

import psutil
from xxhash import xxh3_64_hexdigest

from daskdedup.errors import OutputError
from daskdedup.files.location import Location, explained
from daskdedup.files.tree import Tree

RENEW_SECONDS = 5.0
EXPIRY_SECONDS = 30.0

PREFIX = "run-"
NAME = re.compile(PREFIX + r"(?P<host>.*)-(?P<pid>\d+)-(?P<start>\d+)-(?P<machine>\w+)-\w+")

_held: set[str] = set()  # by this process, which may outlive a run that failed to remove its file


class Lease:
    """`stages` gives the stage of each target."""

    def __init__(self, stages: Mapping[Location, Tree]) -> None:
        self._stages = stages
        process = f"{socket.gethostname()}-{os.getpid()}-{int(psutil.Process().create_time())}"
        self._name = f"{PREFIX}{process}-{_machine()}-{uuid4().hex[:8]}"
        self._ended = threading.Event()
        self._renewal = threading.Thread(target=self._renew, daemon=True)

    def acquire(self) -> None:
        """Raise if a live run has one of the targets. Call `release` in any case."""
        _held.add(self._name)
        self._renewal.start()
        others = []
        for target, stage in self._stages.items():
            with explained(OutputError, f"Cannot write {target}"):
                stage.put(self._name, b"0")
                names = stage.sizes().keys() - {self._name}
            others += [(target, name) for name in names if name.startswith(PREFIX)]
        for target, name in others:
            if _runs_here(name):
                raise _taken(target, name)
        self._await_expiry([other for other in others if _runs_here(other[1]) is None])
        for target, name in others:
            self._remove(target, name)

    def holds(self, target: Location) -> bool:
        """Whether the lease is still there. A store that does not answer has not ended it."""
        try:
            return self._read(target, self._name) is not None
        except OutputError:
            return True

    def check(self) -> None:
        """Raise if another run has taken this one for dead."""
        for target in self._stages:
            if not self.holds(target):
                raise OutputError(
                    f"This run no longer has {target}: its staged files were deleted, or it stood "
                    "still for so long that another run took the folder over."
                )

    def release(self) -> None:
        """Remove the files, and the stages that hold no others."""
        self._ended.set()
        if self._renewal.is_alive():
            self._renewal.join()
        _held.discard(self._name)
        with ExitStack() as stack:  # so that one failure does not keep the others
            for target in self._stages:
                stack.callback(self._remove, target, self._name)

    def _remove(self, target: Location, name: str) -> None:
        with explained(OutputError, f"Cannot write {target}"):
            self._stages[target].remove([name])
            self._stages[target].prune([""])

    def _renew(self) -> None:
        for number in count(1):
            if self._ended.wait(RENEW_SECONDS):
                return
            for stage in self._stages.values():
                with suppress(Exception):  # the next attempt may succeed
                    if stage.read(self._name) is not None:  # a lost lease stays lost
                        stage.put(self._name, b"%d" % number)

    def _await_expiry(self, others: list[tuple[Location, str]]) -> None:
        seen = {other: self._read(*other) for other in others}
        if others:
            logging.getLogger(__name__).warning(
                "%s was being written by %s. Waiting up to %.0f s to see whether that has ended.",
                *(others[0][0], _holder(others[0][1]), EXPIRY_SECONDS),
            )
        deadline = time.monotonic() + EXPIRY_SECONDS
        while seen and time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 5)
            for other, before in list(seen.items()):
                if (now := self._read(*other)) is None:
                    del seen[other]
                elif now != before:
                    raise _taken(*other)

    def _read(self, target: Location, name: str) -> bytes | None:
        with explained(OutputError, f"Cannot read {target}"):
            return self._stages[target].read(name)


def _machine() -> str:
    """The same for two processes that see each other's ids. A container has ids of its own."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text() + os.readlink(
            "/proc/self/ns/pid"
        )
    except OSError:
        boot = str(psutil.boot_time())
    return xxh3_64_hexdigest(f"{socket.gethostname()} {boot}".encode())


def _runs_here(name: str) -> bool | None:
    """Whether the holder of a lease is alive, or None if this machine cannot tell."""
    holder = NAME.fullmatch(name)
    if not holder or holder["machine"] != _machine():
        return None
    if int(holder["pid"]) == os.getpid():
        return name in _held
    try:
        process = psutil.Process(int(holder["pid"]))
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        # If the times differ, either the id has been used again or the clock was set.
        return int(process.create_time()) == int(holder["start"]) or None
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return None


def _holder(name: str) -> str:
    holder = NAME.fullmatch(name)
    return f"process {holder['pid']} on {holder['host']}" if holder else "another run"


def _taken(target: Location, name: str) -> OutputError:
    return OutputError(
        f"{target} is being written by {_holder(name)}. Wait for that run to end, or name another "
        "folder."
    )
