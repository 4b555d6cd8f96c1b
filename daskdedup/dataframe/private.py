"""Everything that touches Dask's private API: expressions, and the peer-to-peer shuffle."""

# mypy: allow-untyped-calls
# ruff: noqa: RUF012

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask._collections import new_collection
from dask._task_spec import convert_legacy_graph, cull
from dask.dataframe.dask_expr import _expr as ex
from dask.dataframe.dask_expr._concat import StackPartition
from dask.dataframe.dask_expr._reductions import Len
from dask.dataframe.dask_expr._repartition import RepartitionToFewer
from dask.dataframe.dask_expr.io.io import IO
from dask.dataframe.dask_expr.io.parquet import ReadParquet
from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize
from dask.typing import Key
from distributed.shuffle import _core as p2p
from distributed.shuffle._exceptions import DataUnavailable

from daskdedup.dataframe.parcels import Bytes, Parcel

Graph = dict[Key, Any]

# A Dask DataFrame of our own tasks


class Recipe(Protocol):
    """Describes a frame, and builds its tasks once the wanted columns are known."""

    @property
    def token(self) -> str: ...
    @property
    def meta(self) -> pd.DataFrame: ...
    @property
    def divisions(self) -> tuple[Any, ...]: ...
    def frame_graph(self, name: str, columns: list[Any]) -> Graph: ...


def frame_of(recipe: Recipe, folders: Iterable[str]) -> dd.DataFrame:
    """The frame of a recipe that reads the files in `folders`."""
    rows = Rows(recipe, list(recipe.meta.columns))
    frame: dd.DataFrame = new_collection(Guarded(rows, *map(Reads, sorted(folders))))
    return frame


def recipe_of(frame: dd.DataFrame) -> Any:
    """The recipe, if `frame` is one's with at most a choice of columns, or else None."""
    expr = frame.expr
    while isinstance(expr, Guarded) or type(expr) is ex.Projection:
        expr = expr.frame
    return expr.recipe if isinstance(expr, Rows) else None


def meta_of(frame: dd.DataFrame) -> pd.DataFrame:
    return frame._meta


def recipes_in(frame: dd.DataFrame) -> list[Any]:
    return [expr.recipe for expr in frame.expr.find_operations(Rows)]


def folders_read_by(frame: dd.DataFrame) -> set[str]:
    """Where the files are that `frame` gets from our readers and from Dask's Parquet reader."""
    folders = set()
    for expr in frame.expr.find_operations(ReadParquet):
        if isinstance(expr, Reads):
            folders.add(expr.path)
        else:
            files = expr._dataset_info.get("all_files") or expr._dataset_info["ds"].files
            paths = (getattr(file, "path", file) for file in files)
            folders.update(os.path.dirname(path) for path in paths)
    return folders


def urls_read_by(frame: dd.DataFrame) -> list[tuple[str, Any]]:
    """What was passed to Dask's Parquet reader for `frame`: paths, with their storage options."""
    return [
        (str(url), expr.storage_options)
        for expr in frame.expr.find_operations(ReadParquet)
        if not isinstance(expr, Reads)
        for url in (expr.path if isinstance(expr.path, list | tuple) else [expr.path])
    ]


class Rows(IO):
    """A recipe's frame. The optimizer can drop its columns, but cannot regroup its partitions."""

    _parameters = ["recipe", "selected"]

    def __dask_tokenize__(self) -> str:
        return tokenize(self.recipe.token, self.selected)

    def __str__(self) -> str:
        return f"daskdedup({self.selected})"

    def _operands_for_repr(self) -> list[str]:
        return [f"columns={self.selected}"]

    @cached_property
    def _name(self) -> str:
        return f"daskdedup-{self.__dask_tokenize__()}"

    @cached_property
    def _meta(self) -> pd.DataFrame:
        return self.recipe.meta[self.selected]

    def _divisions(self) -> Any:
        return self.recipe.divisions

    def _simplify_up(self, parent: Any, dependents: Any) -> Any:
        if isinstance(parent, Len):
            wanted: Any = []
        elif isinstance(parent, ex.Projection | ex.Index):
            wanted = ex.determine_column_projection(self, parent, dependents)
            wanted = wanted if isinstance(wanted, list) else [wanted]
        else:
            return None
        selected = [column for column in self.selected if column in wanted]
        return parent.substitute(self, Rows(self.recipe, selected))

    def _lower(self) -> Any:
        name = f"rows-{self.__dask_tokenize__()}"
        graph = _Opaque(self.recipe.frame_graph(name, self.selected))
        return Tasks(name, graph, self._meta, self.divisions)


@dataclass(frozen=True, repr=False, eq=False)
class _Opaque:
    graph: Graph  # the optimizer would look into a bare dict, on each of its passes


class Tasks(IO):
    """A finished graph. It is built on the client, where Dask plans the frames that it holds."""

    _parameters = ["key_name", "tasks", "meta", "bounds"]

    def __dask_tokenize__(self) -> str:
        return str(self.key_name)

    @property
    def _name(self) -> str:
        return str(self.key_name)

    @property
    def _meta(self) -> pd.DataFrame:
        return self.meta

    def _divisions(self) -> Any:
        return self.bounds

    def _layer(self) -> Any:
        return self.tasks.graph


class Reads(ReadParquet):
    """Stands for a folder of input where `to_parquet(overwrite=True)` looks before it deletes."""

    _parameters = ["path"]
    _meta = pd.DataFrame()
    _simplify_up = ex.Expr._simplify_up

    @cached_property
    def _name(self) -> str:
        return f"reads-{self.path}"

    def __dask_tokenize__(self) -> str:
        return self._name

    def _divisions(self) -> Any:
        return None, None


class Guarded(ex.Expr):
    """A frame beside the `Reads` of its input. Optimizing leaves the frame alone."""

    _parameters = ["frame"]

    @property
    def _meta(self) -> pd.DataFrame:
        return self.frame._meta

    def _divisions(self) -> Any:
        return self.frame.divisions

    def _simplify_down(self) -> Any:
        return self.frame

    def _lower(self) -> Any:
        return self.frame


# The partitions of any Dask DataFrame, as tasks that can be nested in ours

# Running these again costs no more than reading the partition again.
REPEATABLE = (
    ex.Blockwise,
    ex.Partitions,
    ex.DelayedsExpr,
    RepartitionToFewer,
    StackPartition,
    Tasks,
)


class Plan:
    """A frame, optimized without the stage that merges partitions by the columns read."""

    def __init__(self, frame: dd.DataFrame) -> None:
        self._expr = frame.expr.simplify().lower_completely().simplify().fuse()
        self.divisions: tuple[Any, ...] = self._expr.divisions

    @property
    def repeatable(self) -> bool:
        """False after a shuffle or a join, which may order its rows anew each time it runs."""
        return all(isinstance(expr, REPEATABLE) for expr in self._expr.walk())

    def partitions(self) -> tuple[list[Any], Graph]:
        """For each partition a task that makes it afresh, and the graph that those still need."""
        graph = convert_legacy_graph(self._expr.__dask_graph__())
        repeatable = set(self._repeatable_keys(graph))
        tasks = [self._nest(key, graph, repeatable) for key in self._expr.__dask_keys__()]
        needed = {key for task in tasks for key in _dependencies(task) if key in graph}
        return tasks, cull(graph, list(needed))

    def _repeatable_keys(self, graph: Graph) -> Iterator[Key]:
        for expr in self._expr.walk():
            if isinstance(expr, ex.DelayedsExpr):
                # What several delayed partitions share is computed once.
                users = Counter(key for task in graph.values() for key in task.dependencies)
                yield from (key for key in expr._layer() if users[key] <= 1 and key in graph)
            elif isinstance(expr, REPEATABLE) and (
                expr.npartitions > 1 or self._expr.npartitions == 1
            ):
                yield from expr.__dask_keys__()

    @staticmethod
    def _nest(key: Key, graph: Graph, repeatable: set[Key]) -> Any:
        nested: Graph = {}
        waiting = [key]
        while waiting:
            if (other := waiting.pop()) in repeatable and other not in nested:
                nested[other] = graph[other].substitute({}, key=other)
                waiting.extend(graph[other].dependencies)
        return Task.fuse(*nested.values(), key=key) if nested else TaskRef(key)


def _dependencies(task: Any) -> Iterable[Key]:
    return [task.key] if isinstance(task, TaskRef) else task.dependencies


# Dask's peer-to-peer shuffle, carrying plain bytes. It restarts when a worker is lost.


def barrier_task(name: str, width: int, function: Callable[..., Any], *senders: TaskRef) -> Task:
    spec = _Spec(id=p2p.ShuffleId(name), disk=True, width=width)
    return p2p.P2PBarrierTask(p2p.barrier_key(spec.id), function, *senders, spec=spec)


def send_to_peers(name: str, sender: int, parcels: Iterable[Parcel]) -> int:
    """Return the number of the attempt. All of a sender's parcels go to the same one."""
    shuffle = p2p.ShuffleId(name)
    with p2p.handle_transfer_errors(shuffle):
        run = p2p.get_worker_plugin().get_or_create_shuffle(shuffle)
    for number, parcel in enumerate(parcels):  # the user's errors arise here, and stay unwrapped
        with p2p.handle_transfer_errors(shuffle):
            run.add_partition(parcel, sender << 32 | number)
    return run.run_id


def wait_for_peers(name: str, runs: Sequence[int]) -> int:
    return p2p.p2p_barrier(p2p.ShuffleId(name), *runs)


def receive_from_peers(name: str, run: int, destination: int) -> Bytes:
    shuffle = p2p.ShuffleId(name)
    with p2p.handle_unpack_errors(shuffle):
        data: Bytes = p2p.get_worker_plugin().get_output_partition(shuffle, run, destination)
    return data


class _Run(p2p.ShuffleRun[int, Any]):
    worker_for: dict[int, str]

    def _get_assigned_worker(self, i: int) -> str:
        return self.worker_for[i]

    def _shard_partition(self, data: Parcel, partition_id: int) -> dict[str, tuple[int, Any]]:
        shards = defaultdict(list)
        for destination, share in data.shares():
            shards[self.worker_for[destination]].append((destination, share.tobytes()))
        return {worker: (partition_id, shares) for worker, shares in shards.items()}

    async def _receive(self, data: list[tuple[int, Any]]) -> None:
        self.raise_if_closed()
        arrived = defaultdict(list)
        for parcel, shares in data:
            if parcel not in self.received:  # a message may be sent twice
                self.received.add(parcel)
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
