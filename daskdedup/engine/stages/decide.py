"""The single task that sees all the rows of a stage."""

from collections.abc import Callable, Iterator

from daskdedup.engine.graph.routing import Sending
from daskdedup.engine.progress import Tracker
from daskdedup.engine.shuffle.mapping import allocate
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.methods.core.documents import Rows
from daskdedup.methods.core.stages import Allocate, Blocks


def decide(
    rows: Pages, function: Callable[[Blocks, Allocate], Iterator[Rows]], tracker: Tracker
) -> Sending:
    for verdicts in function(_TrackedBlocks(rows, tracker), allocate):
        tracker.advance(0, 0.9)
        yield verdicts
    tracker.advance(0)


class _TrackedBlocks:
    """The blocks of `pages`, which report progress as they are read.

    Reading them all twice counts as 90% of the decide stage.
    """

    def __init__(self, pages: Pages, tracker: Tracker) -> None:
        self._pages, self._tracker, self._read = pages, tracker, 0

    def __iter__(self) -> Iterator[Rows]:
        total = max(self._pages.nbytes, 1)
        for block in self._pages:
            self._tracker.advance(0, min(0.45 * self._read / total, 0.9))
            self._read += block.nbytes
            yield block
