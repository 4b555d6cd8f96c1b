"""Blocks from many tasks to many, on disk and with a graph that grows linearly.

On a cluster's workers the blocks travel peer to peer, and elsewhere they wait in a scratch file.
Dask's own shuffles carry pandas frames, hash their keys, need a whole partition at once and, on
threads, leave their folder behind.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from time import time
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import Task, TaskRef
from dask.typing import Key

from daskdedup.engine.runtime import current_worker
from daskdedup.engine.shuffle import scratch
from daskdedup.engine.shuffle.blocks import Block, Delivery, Shares

Sending = Generator[Block, None, Any]
"""Yields a task's blocks, and returns a note: anything small that later tasks need to know.

Some sender must yield a block of rows, even an empty one, to tell the receivers their width.
"""


class Receipt(NamedTuple):
    attempt: int | None  # of the peer-to-peer shuffle that took a sender's blocks
    stored: Sequence[Shares]  # or the blocks themselves
    columns: int
    note: Any


class Barrier(NamedTuple):
    """Says that all blocks have arrived."""

    attempt: int | None
    stored: Sequence[Shares]
    columns: int
    notes: list[Any]
    time: float


def choose_transport(key: Key) -> bool:
    """Whether the run is a cluster's, and not a local scheduler's within some worker's task."""
    worker = current_worker()
    return worker is not None and worker.get_current_task() == key


@dataclass(frozen=True)
class Shuffle:
    name: str
    width: int  # the number of destinations

    def send(self, by_peers: bool, sender: int, sending: Sending) -> Receipt:
        columns, note = 0, None

        def blocks() -> Iterator[Block]:
            nonlocal columns, note
            while True:
                try:
                    block = next(sending)
                except StopIteration as stop:
                    note = stop.value
                    return
                columns = block.columns
                yield block

        if by_peers:
            from daskdedup.engine.private.peers import send_to_peers

            return Receipt(send_to_peers(self.name, sender, blocks()), (), columns, note)
        return Receipt(None, [scratch.store(block, self.name) for block in blocks()], columns, note)

    def barrier(self, senders: Iterable[TaskRef], for_peers: bool) -> Task:
        if not for_peers:
            return Task((f"barrier-{self.name}", 0), self._close, *senders)
        from daskdedup.engine.private.peers import barrier_task

        return barrier_task(self.name, self.width, self._close, *senders)

    def _close(self, *receipts: Receipt) -> Barrier:
        attempt = None
        if attempts := [each.attempt for each in receipts if each.attempt is not None]:
            from daskdedup.engine.private.peers import wait_for_peers

            attempt = wait_for_peers(self.name, attempts)
        return Barrier(
            attempt,
            [block for receipt in receipts for block in receipt.stored],
            max(receipt.columns for receipt in receipts),
            [receipt.note for receipt in receipts],
            time(),
        )

    def receive(self, barrier: Barrier, destination: int) -> Delivery:
        """This must come first in a task: on the wrong worker, it has the task moved."""
        if barrier.attempt is None:
            return Delivery(barrier.stored, destination, barrier.columns)
        from daskdedup.engine.private.peers import receive_from_peers

        data = receive_from_peers(self.name, barrier.attempt, destination)
        return Delivery([Block(data, np.array([0, len(data)]))], 0, barrier.columns)
