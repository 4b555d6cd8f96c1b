"""Parcels from many tasks to many, on disk and with a graph that grows linearly.

The same tasks run on any scheduler. On a cluster's workers the parcels travel peer to peer, and
elsewhere they wait in a scratch file. Dask's own shuffles carry pandas frames, hash their keys,
need a whole partition at once and, on threads, leave their folder behind.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from time import time
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import Task, TaskRef

from daskdedup.dataframe import private, scratch
from daskdedup.dataframe.parcels import Delivery, Parcel, Shares
from daskdedup.dataframe.runtime import current_worker


class Receipt(NamedTuple):
    """What a sending task must return."""

    run: int | None = None  # the attempt of the peer-to-peer shuffle that took its parcels
    stored: Sequence[Shares] = ()  # or the parcels themselves
    note: Any = None  # anything small that later tasks need to know


class Barrier(NamedTuple):
    """Says that all parcels have arrived."""

    run: int | None
    stored: Sequence[Shares]
    notes: list[Any]
    time: float


@dataclass(frozen=True)
class Shuffle:
    name: str
    width: int  # the number of destinations

    def send(self, sender: int, parcels: Iterable[Parcel]) -> Receipt:
        if current_worker():
            return Receipt(run=private.send_to_peers(self.name, sender, parcels))
        return Receipt(stored=[scratch.store(parcel, self.name) for parcel in parcels])

    def barrier(self, senders: Iterable[TaskRef]) -> Task:
        return private.barrier_task(self.name, self.width, self._close, *senders)

    def _close(self, *receipts: Receipt) -> Barrier:
        runs = [receipt.run for receipt in receipts if receipt.run is not None]
        return Barrier(
            private.wait_for_peers(self.name, runs) if runs else None,
            [parcel for receipt in receipts for parcel in receipt.stored],
            [receipt.note for receipt in receipts],
            time(),
        )

    def receive(self, barrier: Barrier, destination: int) -> Delivery:
        """Call this first in a task: on the wrong worker, it has the task moved."""
        if barrier.run is None:
            return Delivery(barrier.stored, destination)
        data = private.receive_from_peers(self.name, barrier.run, destination)
        return Delivery([Parcel(data, np.array([0, len(data)]))], 0)
