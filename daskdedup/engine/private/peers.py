"""Dask's peer-to-peer shuffle, carrying plain bytes. It restarts when a worker is lost."""

# mypy: allow-untyped-calls

import os
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import Task, TaskRef
from dask.typing import Key
from distributed.shuffle import _core as p2p
from distributed.shuffle._exceptions import DataUnavailable

from daskdedup.engine.shuffle.blocks import Block, Bytes


def barrier_task(name: Any, width: int, function: Callable[..., Any], *senders: TaskRef) -> Task:
    spec = _Spec(id=name, disk=True, width=width)
    return p2p.P2PBarrierTask(p2p.barrier_key(spec.id), function, *senders, spec=spec)


def send_to_peers(name: Any, sender: int, blocks: Iterable[Block]) -> int:
    """Return the number of the attempt. All of a sender's blocks go to the same one."""
    with p2p.handle_transfer_errors(name):
        run = p2p.get_worker_plugin().get_or_create_shuffle(name)
    for number, block in enumerate(blocks):  # the user's errors arise here, and stay unwrapped
        with p2p.handle_transfer_errors(name):
            run.add_partition(block, sender << 32 | number)
    return run.run_id


def wait_for_peers(name: Any, runs: Sequence[int]) -> int:
    return p2p.p2p_barrier(name, *runs)


def receive_from_peers(name: Any, run: int, destination: int) -> Bytes:
    with p2p.handle_unpack_errors(name):
        data: Bytes = p2p.get_worker_plugin().get_output_partition(name, run, destination)
    return data


class _Run(p2p.ShuffleRun[int, Any]):
    worker_for: dict[int, str]

    def _get_assigned_worker(self, i: int) -> str:
        return self.worker_for[i]

    def _shard_partition(self, data: Block, partition_id: int) -> dict[str, tuple[int, Any]]:
        shards = defaultdict(list)
        for destination, share in data.shares():
            shards[self.worker_for[destination]].append((destination, share.tobytes()))
        return {worker: (partition_id, shares) for worker, shares in shards.items()}

    async def _receive(self, data: list[tuple[int, Any]]) -> None:
        self.raise_if_closed()
        arrived = defaultdict(list)
        for block, shares in data:
            if block not in self.received:  # a message may be sent twice
                self.received.add(block)
                for destination, share in shares:
                    arrived[destination].append(share)
        await self._write_to_disk({(key,): b"".join(shares) for key, shares in arrived.items()})

    def _get_output_partition(self, partition_id: int, key: Key, **kwargs: Any) -> Any:
        try:
            return self._read_from_disk((partition_id,))[0]
        except DataUnavailable:
            return np.empty(0, np.uint8)

    def read(self, path: Path) -> tuple[Any, int]:
        data = np.fromfile(path, np.uint8)
        return [data], len(data)

    def deserialize(self, buffer: Any) -> Any:
        return buffer


@dataclass(frozen=True)
class _Spec(p2p.ShuffleSpec[int]):
    width: int

    @property
    def output_partitions(self) -> Generator[int, None, None]:
        yield from range(self.width)

    def pick_worker(self, partition: int, workers: Sequence[str]) -> str:
        return workers[partition % len(workers)]  # neighbouring ranges are alike in size

    def create_run_on_worker(
        self, run_id: int, span_id: str | None, worker_for: dict[int, str], plugin: Any
    ) -> _Run:
        worker = plugin.worker
        run = _Run(
            id=self.id,
            run_id=run_id,
            span_id=span_id,
            local_address=worker.address,
            directory=os.path.join(worker.local_directory, f"shuffle-{self.id}-{run_id}"),
            executor=plugin._executor,
            rpc=worker.rpc,
            digest_metric=worker.digest_metric,
            scheduler=worker.scheduler,
            memory_limiter_disk=plugin.memory_limiter_disk,
            memory_limiter_comms=plugin.memory_limiter_comms,
            disk=True,
            loop=worker.loop,
        )
        run.worker_for = worker_for
        return run
