"""Progress bars, in a terminal or a notebook."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from time import monotonic
from typing import TYPE_CHECKING, Any

from daskdedup.errors import OptionTypeError

if TYPE_CHECKING:
    from rich.progress import TaskID

REFRESHES = 4  # a second


class Bars:
    """A `Progress` that draws a bar for each stage, with its rate and the time that it has left."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        self.input_bytes = 0  # if known, every stage's rate is in terms of these
        columns = progress.BarColumn(), progress.TaskProgressColumn(), "{task.fields[rate]:>10}"
        left = progress.TimeRemainingColumn(elapsed_when_finished=True)
        self.display = progress.Progress(
            *("{task.description}", *columns, left, "{task.fields[left]}"),
            console=Console(stderr=True),
            refresh_per_second=REFRESHES,
        )
        self._cell: Any = None  # a notebook's output, and when it was last drawn
        self._drawn = 0.0
        self._opening = self.display.add_task("prepare", total=None, rate="", left="")
        self._stages: dict[str, TaskID] = {}

    def __call__(self, stage: str, share: float) -> None:
        from rich.filesize import decimal

        display = self.display
        if stage not in self._stages:
            display.update(self._opening, total=1, completed=1)
            self._stages[stage] = display.add_task(stage, total=1, rate="", left="")
        bar = self._stages[stage]
        display.update(bar, completed=share, left="left" if share < 1 else "")
        speed = (display.tasks[bar].speed or 0) * self.input_bytes
        display.update(bar, rate=f"{decimal(int(speed))}/s" if speed else "")
        if self._cell and monotonic() > self._drawn + 1 / REFRESHES:
            self._draw()

    @contextmanager
    def showing(self) -> Iterator[None]:
        if not self.display.console.is_jupyter:
            with self.display:
                yield
            return
        # Rich's own display would need ipywidgets.
        self._cell = import_module("IPython.display").display(self._table(), display_id=True)
        try:
            yield
        finally:
            self._draw()

    def _table(self) -> Any:
        return self.display.make_tasks_table(self.display.tasks)

    def _draw(self) -> None:
        self._drawn = monotonic()
        self._cell.update(self._table())


@contextmanager
def progress_bars(quiet: bool) -> Iterator[Bars | None]:
    """Give a command's progress bars, or None if it is `quiet` or stderr is not a terminal."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    with (bars := Bars()).showing():
        yield bars


@contextmanager
def watched(progress: Any) -> Iterator[Callable[[str, float], None] | None]:
    """Give the function to report progress to, for a user's argument `progress`.

    That draws bars for True, and is None for False or None. A function is given as it is.
    """
    if progress is True:
        with (bars := Bars()).showing():
            yield bars
    elif progress in (None, False) or callable(progress):
        yield progress or None
    else:
        raise OptionTypeError(f"progress must be True, False or a function, not {progress!r}.")
