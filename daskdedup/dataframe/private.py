"""Everything that touches Dask's private API: expressions, and the peer-to-peer shuffle."""

# mypy: allow-untyped-calls
# ruff: noqa: RUF012

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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
from dask.dataframe.dask_expr.io.io import IO, FromMap, FusedIO
from dask.dataframe.dask_expr.io.parquet import ReadParquet
from dask.delayed import Delayed
from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize
from dask.typing import Key
from distributed.shuffle import _core as p2p
from distributed.shuffle._exceptions import DataUnavailable
from fsspec.core import OpenFile

from daskdedup.dataframe.parcels import Bytes, Parcel
from daskdedup.errors import OptionError
from daskdedup.files.formats import Kind
from daskdedup.files.location import Location, locate, one_per_folder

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


def frame_of(recipe: Recipe, sources: Iterable[Location]) -> dd.DataFrame:
    """The frame of a recipe that reads `sources`."""
    paths = {path for source in sources for path in (source.path, source.resolve().path)}
    rows = Rows(recipe, list(recipe.meta.columns))
    frame: dd.DataFrame = new_collection(Guarded(rows, *map(Reads, sorted(paths))))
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
    return [expr.recipe for expr in _walk(frame.expr) if isinstance(expr, Rows | Tasks)]


def files_read_by(frame: dd.DataFrame) -> Iterator[Location]:
    """What Dask's own readers take for `frame`, and the data files named in its arguments."""
    for expr in _walk(frame.expr):
        if isinstance(expr, ReadParquet) and not isinstance(expr, Reads):
            urls = expr.path if isinstance(expr.path, list | tuple) else [expr.path]
            yield from (named := [locate(url, expr.storage_options) for url in urls])
            found = expr._dataset_info.get("all_files") or expr._dataset_info["ds"].files
            files = (replace(named[0], path=getattr(file, "path", file)) for file in found)
            yield from one_per_folder(file.resolve() for file in files)
        elif isinstance(expr, FromMap | ex.DelayedsExpr):
            yield from _files_among(expr.operands)


def _walk(root: Any) -> Iterator[Any]:
    """Unlike Dask's own walk, this looks into what the optimizer has fused."""
    for expr in root.walk():
        for part in expr.exprs if isinstance(expr, ex.Fused) else [expr]:
            yield part.operand("_expr") if isinstance(part, FusedIO) else part


def _files_among(value: Any) -> Iterator[Location]:
    if isinstance(value, OpenFile):
        yield Location(value.fs, value.path)
    elif isinstance(value, str | os.PathLike):
        if Kind.of(os.fspath(value)[-100:]).formats and os.path.isfile(value):
            yield locate(value)
    elif isinstance(value, Delayed):
        yield from _files_among(list(value.dask.values()))
    elif isinstance(value, Task | list | tuple):
        for each in value.args if isinstance(value, Task) else value:
            yield from _files_among(each)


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
        if self._meta.index.names == [None] and self.npartitions > 1 and not self.known_divisions:
            _refuse_alignment(parent, dependents)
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
        return Tasks(name, self.recipe, graph, self._meta, self.divisions)


def _refuse_alignment(expr: Any, dependents: Any) -> None:
    """Dask would match the rows of two frames by an index that starts anew in each partition."""
    waiting, seen = [expr], set()
    while waiting:
        if isinstance(expr := waiting.pop(), ex.MaybeAlignPartitions):
            raise OptionError(
                "A method's result cannot be lined up with another frame by this index, which may "
                "repeat. With mark=True it has every row and column, so use it alone: "
                "marked[marked.minhash_keep]. Or merge on an id column."
            )
        if isinstance(expr, ex.Blockwise) and expr._name not in seen:
            seen.add(expr._name)
            waiting += (user for ref in dependents[expr._name] if (user := ref()) is not None)


@dataclass(frozen=True, repr=False, eq=False)
class _Opaque:
    graph: Graph  # the optimizer would look into a bare dict, on each of its passes


class Tasks(IO):
    """A finished graph. It is built on the client, where Dask plans the frames that it holds."""

    _parameters = ["key_name", "recipe", "tasks", "meta", "bounds"]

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
    """Stands for an input where `to_parquet(overwrite=True)` looks before it deletes."""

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
                users = Counter(key for task in graph.values() for key in task.dependencies)
                for key in expr.__dask_keys__():
                    yield from _private_ancestors(key, graph, users)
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


def _private_ancestors(key: Key, graph: Graph, users: Counter[Key]) -> list[Key]:
    """The task and all that it needs, or nothing if another partition or a shuffle has a share."""
    found = [key]
    for each in found:
        if users[each] > 1 or each not in graph or isinstance(graph[each], p2p.P2PBarrierTask):
            return []
        found += graph[each].dependencies
    return found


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
