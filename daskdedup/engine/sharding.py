"""The tasks that cut the rows of the last pass into even shards."""

from collections.abc import Sequence
from functools import partial
from uuid import uuid4

from dask.task_spec import Task

from daskdedup.engine import runtime
from daskdedup.engine.progress import Progress, Stage
from daskdedup.files.shards import Shards
from daskdedup.files.staging import Staged
from daskdedup.files.writer import with_rows


def write_shards(shards: Sequence[Shards], name: str, progress: Progress | None) -> list[Staged]:
    stage = Stage(name, len(shards), uuid4().hex)
    tasks = [
        Task((f"shards-{stage.token}", number), each.write, partial(stage.advance, number))
        for number, each in enumerate(shards)
    ]
    graph = {task.key: task for task in tasks}
    written = runtime.compute(graph, [task.ref() for task in tasks], progress)
    return with_rows([file for files in written for file in files])
