"""What a run shows on standard error: progress, then a summary."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from typing import TYPE_CHECKING

import click

from daskdedup.methods.base import Method, Summary
from daskdedup.report.wording import facts
from daskdedup.wording import duration, number, percent

if TYPE_CHECKING:
    from rich.progress import TaskID

SHOWN_SKIPPED = 5

INPUTS_SHOWN = 10


def printable(text: str) -> str:
    """Escape what a terminal would obey rather than show."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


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
            refresh_per_second=4,
        )
        self._opening = self.display.add_task("list the files", total=None, rate="", left="")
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


@contextmanager
def progress_bars(quiet: bool) -> Iterator[Bars | None]:
    """None if nobody is watching."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    bars = Bars()
    with bars.display:
        yield bars


def show_summary(summary: Summary, methods: Sequence[Method]) -> None:
    names, total = ", ".join(method.name for method in methods), summary["documents_in"]
    done = f"wrote {summary['output']}" if summary["output"] else "decided"
    lines = [f"{names}: {done} in {duration(summary['seconds'])}"]
    lines.append(_count(total, f"documents in, from {number(summary['files_in'], 'file')}"))
    if skipped := summary["files_skipped"]:
        paths = summary["skipped"][:SHOWN_SKIPPED]
        paths += [f"and {skipped - len(paths):,} more"] * (skipped > len(paths))
        lines.append(_count(skipped, "of the files skipped, as hidden, deleted or not data:"))
        lines += (f"{'':17}{name}" for name in paths)
    for method, step in zip(methods, summary["steps"], strict=True):
        lines += [f"{method.name}:"] * (len(methods) > 1) + list(_step(method, step))
    lines += ["In all:"] * (len(methods) > 1)
    where = f"out, in {number(summary['files_out'], 'file')}" if summary["output"] else "would stay"
    lines.append(_count(summary["documents_out"], f"documents {where}"))
    for method, step in zip(methods, summary["steps"], strict=True):
        lines += method.details(step)
    lines += (f"Note: {note}" for note in summary["notes"])
    click.echo("\n".join(map(printable, lines)), err=True)


def _step(method: Method, step: Summary) -> Iterator[str]:
    removed, verb = step["documents_removed"], "marked for removal" if method.mark else "removed"
    yield _count(removed, f"{verb} ({percent(removed / max(step['documents_in'], 1))})")
    yield from starmap(_count, facts(step | {"documents_removed": 0}, method))
    for each in step.get("removed_by_input", [])[:INPUTS_SHOWN]:
        yield _count(
            each["documents"], f"of {each['input'] or 'these'} for a match in {each['match']}"
        )


def _count(count: int, label: str) -> str:
    return f"{count:>13,}  {label}"
