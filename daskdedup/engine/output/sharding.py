"""The tasks that cut the rows of the last pass into even shards."""

from collections.abc import Sequence
from functools import partial
from uuid import uuid4

from dask.task_spec import Task

from daskdedup.engine.progress import Progress, Tracker
from daskdedup.engine.run import runtime
from daskdedup.files.commit.staging import Staged
from daskdedup.files.write.shards import Shards
from daskdedup.files.write.writer import with_rows


def write_shards(shards: Sequence[Shards], name: str, progress: Progress | None) -> list[Staged]:
    tracker, layer = Tracker(name, len(shards)), f"shards-{uuid4().hex}"
    tasks = [
        Task((layer, number), each.write, partial(tracker.advance, number))
        for number, each in enumerate(shards)
    ]
    graph = {task.key: task for task in tasks}
    written = runtime.compute(graph, [task.ref() for task in tasks], progress)
    return with_rows([file for files in written for file in files])
