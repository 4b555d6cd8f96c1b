"""What a run shows on standard error: progress, then a summary."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap

import click

from daskdedup.methods.base import Method, Summary
from daskdedup.report.wording import facts
from daskdedup.wording import duration, number, percent

SHOWN_SKIPPED = 5


def printable(text: str) -> str:
    """Escape what a terminal would obey rather than show."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


@contextmanager
def progress_bars(quiet: bool) -> Iterator[Callable[[str, float], None] | None]:
    """A callback that draws a bar for each stage, or None if nobody is watching."""
    if quiet or not sys.stderr.isatty():
        yield None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as bars:
        opening = bars.add_task("list the files", total=None)
        stages: dict[str, TaskID] = {}

        def show(stage: str, share: float) -> None:
            if stage not in stages:
                bars.update(opening, total=1, completed=1)
                stages[stage] = bars.add_task(stage, total=1)
            bars.update(stages[stage], completed=share)

        yield show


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


def _count(count: int, label: str) -> str:
    return f"{count:>13,}  {label}"
