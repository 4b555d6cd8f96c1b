"""Allows one run at a time for each output, on storage that has no locks.

A run keeps a heartbeat file in each of its staging folders, and rewrites it every few seconds. The
file's name says which process it belongs to. A run writes its file first and then looks for others,
so of two runs at least one sees the other.

If the other run is on this machine, the system says whether it is alive. A run elsewhere counts as
dead once its file has stopped changing, which needs no agreement between clocks. Such a run may
only be suspended. So the run that takes over closes the other's fences, after which that one can
change nothing. See `fence`.
"""

import logging
import os
import re
import socket
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from uuid import uuid4

import psutil
from xxhash import xxh3_64_hexdigest

from daskdedup.errors import OutputError
from daskdedup.files.commit.fence import Fence, FolderFence, ObjectFence, lost
from daskdedup.files.errors import explained
from daskdedup.files.processes import has_ended, machine_id
from daskdedup.files.storage.location import Location
from daskdedup.files.storage.tree import Tree

PREFIX = "run-"
NAME = re.compile(PREFIX + r"(?P<host>.*)-(?P<pid>\d+)-(?P<start>\d+)-(?P<machine>\w+)-\w+")
PRIVATE = ".d"  # added to the name of a heartbeat file, it gives the run's private folder

# The leases that this process holds. It may outlive a run that failed to remove its heartbeat file.
_held: set[str] = set()


@dataclass(frozen=True)
class Timing:
    """The times of a commit, in seconds."""

    renew: float = 5.0  # between two heartbeats
    expiry: float = 30.0  # without a heartbeat, after which a run on another machine takes over
    copy: float = 600.0  # to wait for a store on which no further copy finishes


DEFAULT_TIMING = Timing()


class Lease:
    """One run's right to write some output folders, which are its targets.

    `staging` has the staging folder of each target. `files` are the single files that the run
    writes, such as its summary. `fences` has a `Fence` for each target and each file. A file's
    fence has its private folder beside that file, and is opened only when it is needed.
    """

    def __init__(
        self, staging: Mapping[Location, Tree], files: Collection[Location], timing: Timing
    ) -> None:
        self._staging, self._files, self._timing = staging, files, timing
        process = f"{socket.gethostname()[:64]}-{os.getpid()}-{int(psutil.Process().create_time())}"
        self._name = f"{PREFIX}{process}-{machine_id()}-{uuid4().hex[:8]}"
        self.fences = {place: self._fence(place, self._name) for place in (*staging, *files)}
        self._renewed: dict[Location, tuple[float, float]] = {}  # by target, from `_now`
        self._locks = {target: threading.RLock() for target in staging}
        self._beats = count(1)
        self._ended = threading.Event()
        self._renewal = threading.Thread(target=self._keep_renewing, daemon=True)

    def acquire(self) -> None:
        """Raise if a live run has one of the targets. Call `release` in any case."""
        _held.add(self._name)
        self._renewal.start()
        others, beating = [], []
        for target, staging in self._staging.items():
            with explained(OutputError, f"Cannot write {target}"):
                started = _now()
                self.fences[target].open()
                self._renewed[target] = started
                staging.put(self._name, b"0")
                names = {*staging.sizes(), *staging.folders()}
            runs = {name.partition("/")[0].removesuffix(PRIVATE) for name in names} - {self._name}
            others += [(target, run) for run in sorted(runs) if run.startswith(PREFIX)]
            beating += [(target, run) for each, run in others if each == target and run in names]
        for target, name in beating:
            if _runs_here(name):
                raise _taken(target, name)
        if others:
            self.confirm()  # one of them may already have taken over from this run
        expired = self._await_expiry([other for other in beating if _runs_here(other[1]) is None])
        for target, name in others:
            self._end(target, name, expired.get((target, name)))

    def confirm(self) -> None:
        """Ask the stores, and raise if another run has taken over any of the targets."""
        for target in self._staging:
            with explained(OutputError, f"Cannot read {target}"):
                self.fences[target].confirm()

    def loss(self) -> OutputError | None:
        """The error to report, if a store says that the lease has been lost."""
        for target in self._renewed:
            with suppress(Exception):
                if not self.fences[target].is_open():
                    return lost(target)
        return None

    def release(self) -> None:
        """Remove the heartbeats and private folders, and each staging folder that is then empty."""
        self._ended.set()
        if self._renewal.is_alive():
            self._renewal.join()
        self._renewed.clear()
        _held.discard(self._name)
        with ExitStack() as stack:  # so that a failure in one target does not stop the others
            for target in self._staging:
                stack.callback(self._end, target, self._name)

    def _fence(self, place: Location, name: str) -> Fence:
        """The fence that the run `name` has for a target or a file."""
        if place in self._staging:
            private = self._staging[place].root / (name + PRIVATE)
            require_lease = partial(self._require_held, place)
        else:
            private = place.parent / f".{xxh3_64_hexdigest(os.fsencode(name + place.name))}.tmp"
            require_lease = partial(Lease.confirm, self)
        kind = ObjectFence if Tree(place).flat else FolderFence
        return kind(private, place, require_lease, self._timing.copy)

    def _end(self, target: Location, name: str, last_beat: bytes | None = None) -> None:
        """End the lease of the run `name`, which is this run or one that it takes over from.

        The heartbeat file is removed last, so a later run finds it if this one is cut short.
        `last_beat` is what that file held when the run was judged to be dead.
        """
        for place in (target, *self._files):
            with explained(OutputError, f"Cannot write {place}"):
                self._fence(place, name).close()
        if last_beat is not None and self._read(target, name) not in (None, last_beat):
            # That run has just renewed its lease after all, and will not ask again for this long.
            time.sleep(self._timing.expiry / 2)
        with explained(OutputError, f"Cannot write {target}"):
            self._staging[target].remove([name])
            self._staging[target].prune([""])

    def _require_held(self, target: Location) -> None:
        """Raise unless the lease is held. That takes no request if it was renewed just now."""
        if not self._is_fresh(target):
            with self._locks[target]:
                if not self._is_fresh(target):
                    self._renew(target)

    def _is_fresh(self, target: Location) -> bool:
        ages = (now - then for now, then in zip(_now(), self._renewed[target], strict=True))
        return max(ages) < self._timing.expiry / 2

    def _renew(self, target: Location) -> None:
        with self._locks[target]:
            started = _now()
            self.fences[target].confirm()  # a run that has lost its lease writes nothing
            self._staging[target].put(self._name, b"%d" % next(self._beats))
            self.fences[target].confirm()  # so a run that takes over later sees that heartbeat
            self._renewed[target] = started

    def _keep_renewing(self) -> None:
        while not self._ended.wait(self._timing.renew):
            for target in list(self._renewed):
                with suppress(Exception):  # the next attempt may succeed
                    self._renew(target)

    def _await_expiry(
        self, others: list[tuple[Location, str]]
    ) -> dict[tuple[Location, str], bytes | None]:
        """Watch other runs' heartbeats until they expire, and return them. Raise if one changes."""
        seen = {other: self._read(*other) for other in others}
        if others:
            logging.getLogger(__name__).warning(
                "%s was being written by %s. Waiting up to %.0f s to see whether that has ended.",
                *(others[0][0], _holder(others[0][1]), self._timing.expiry),
            )
        deadline = time.monotonic() + self._timing.expiry
        while seen and time.monotonic() < deadline:
            time.sleep(min(self._timing.renew, self._timing.expiry) / 5)
            for other, before in list(seen.items()):
                if (now := self._read(*other)) is None:
                    del seen[other]
                elif now != before:
                    raise _taken(*other)
        return seen

    def _read(self, target: Location, name: str) -> bytes | None:
        with explained(OutputError, f"Cannot read {target}"):
            return self._staging[target].read(name)


def _now() -> tuple[float, float]:
    """The time by two clocks: one stops while the machine sleeps, and the other can be set."""
    return time.monotonic(), time.time()


def _runs_here(name: str) -> bool | None:
    """Whether the holder of a lease is alive, or None if this machine cannot tell."""
    holder = NAME.fullmatch(name)
    if not holder or holder["machine"] != machine_id():
        return None
    if (pid := int(holder["pid"])) == os.getpid():
        return name in _held
    if has_ended(pid):
        return False
    try:
        # If the times differ, either the id has been used again or the clock was set.
        return int(psutil.Process(pid).create_time()) == int(holder["start"]) or None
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
