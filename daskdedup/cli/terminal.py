"""What a run shows on standard error: progress, then a summary."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from daskdedup.report.wording import duration, facts, number, percent

LINES_SHOWN = 5
LINE_WIDTH = 70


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


def show_summary(summary: dict[str, Any]) -> None:
    [settings], [step] = summary["configuration"], summary["steps"]
    total, removed = summary["documents_in"], step["documents_removed"]
    verb = "marked for removal" if settings["mark"] else "removed"
    rows = [
        (total, f"documents in, from {number(summary['files_in'], 'file')}"),
        (removed, f"{verb} ({percent(removed / max(total, 1))})"),
        (summary["documents_out"], f"documents out, in {number(summary['files_out'], 'file')}"),
        *facts(step | {"documents_removed": 0}, settings["mark"]),
    ]
    if summary["files_skipped"]:
        rows.append((summary["files_skipped"], "of the files skipped, as hidden or not data"))
    lines = [f"{step['method']}: wrote {summary['output']} in {duration(summary['seconds'])}"]
    lines += (f"{count:>13,}  {label}" for count, label in rows)
    if "threshold" in settings:
        lines.append(
            f"Threshold {settings['threshold']}: {settings['num_buckets']} buckets of "
            f"{settings['hashes_per_bucket']} hashes."
        )
    if frequent := step.get("frequent_lines"):
        lines.append("The most frequent removed lines, by the documents that held them:")
        for line in frequent[:LINES_SHOWN]:
            lines.append(f"{line['documents']:>13,}  {line['line'].strip()[:LINE_WIDTH]}")
    lines += (f"Note: {note}" for note in summary["notes"])
    click.echo("\n".join(map(printable, lines)), err=True)
