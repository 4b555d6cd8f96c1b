"""The tasks that cut the rows of the last pass into even shards."""

from collections.abc import Sequence
from functools import partial

from daskdedup.engine.progress import Progress, Tracker
from daskdedup.engine.run import runtime
from daskdedup.files.commit.staging import Staged
from daskdedup.files.write.shards import Shards
from daskdedup.files.write.writer import with_rows


def write_shards(shards: Sequence[Shards], name: str, progress: Progress | None) -> list[Staged]:
    tracker = Tracker(name, len(shards))
    work = [partial(each.write, partial(tracker.advance, i)) for i, each in enumerate(shards)]
    written = runtime.call_each("shards", work, progress)
    return with_rows([file for files in written for file in files])
