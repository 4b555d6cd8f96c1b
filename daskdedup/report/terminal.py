"""A job's summary as a short table, for a terminal or a notebook."""

from collections.abc import Iterator
from html import escape
from posixpath import splitext
from typing import Any

from daskdedup.methods.core.method import Summary
from daskdedup.report.sources import with_short_names
from daskdedup.report.steps import Data, details, facts
from daskdedup.wording import clip, duration, number, percent

SKIPPED_SHOWN = 5
INPUTS_SHOWN = 10
VALUES_SHOWN, VALUE_CHARS = 5, 40  # of a breakdown

Row = tuple[int | None, str]  # a count and its label, or a line of text


def printable(text: str) -> str:
    """Escape the control characters, which a terminal would act on instead of showing them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


class JobSummary(dict[str, Any]):
    """A dict of JSON data, which shows as a table. docs/summary.md describes each key."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self._rows = [(count, printable(text)) for count, text in _rows(summary)]

    def __repr__(self) -> str:
        return "\n".join(text if n is None else f"{n:>13,}  {text}" for n, text in self._rows)

    def _repr_html_(self) -> str:
        cells = (
            f'<td colspan="2" style="text-align: left; white-space: pre-wrap">{escape(text)}</td>'
            if count is None
            else f'<td>{count:,}</td><td style="text-align: left">{escape(text)}</td>'
            for count, text in self._rows
        )
        # The classes keep a notebook from reading a text with dollar signs as mathematics.
        rows = "".join(f"<tr>{each}</tr>" for each in cells)
        return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>'


def _rows(summary: Summary) -> Iterator[Row]:
    steps = list(zip(summary["configuration"], with_short_names(summary["steps"]), strict=True))
    several = len(steps) > 1
    output = summary["output"] or ""
    done = f"wrote {'the folder ' * bool(splitext(output)[1])}{output}" if output else "decided"
    names = ", ".join(step["method"] for _, step in steps) or "daskdedup"
    yield None, f"{names}: {done} in {duration(summary['seconds'])}"
    files = f", from {number(summary['files_in'], 'file')}" if summary["files_in"] else ""
    yield _documents(summary["documents_in"], f"in{files}")
    if skipped := summary["files_skipped"]:
        paths = summary["skipped"][:SKIPPED_SHOWN]
        paths += [f"and {skipped - len(paths):,} more"] * (skipped > len(paths))
        yield skipped, "of the files skipped, as hidden, deleted or not data:"
        yield from ((None, f"{'':17}{name}") for name in paths)
    for noun in ("record", "file"):
        if count := summary.get(f"{noun}s_rejected"):
            where = f", in {summary['rejected']}" if summary["rejected"] else ""
            yield count, f"more {noun}{'s' * (count != 1)} rejected as unreadable{where}"
    for settings, step in steps:
        yield from [(None, f"{step['method']}:")] * several
        yield from _step(settings, step)
        yield from _sentences(settings, step, " " * 2) if several else ()
    yield from [(None, "In all:")] * several
    where = f"out, in {number(summary['files_out'], 'file')}" if summary["output"] else "would stay"
    yield _documents(summary["documents_out"], where)
    if "count_out" in summary:
        yield summary["count_out"], f"is the sum of their counts, of {summary['count_in']:,} in"
    yield from _sentences(*steps[0], "") if len(steps) == 1 else ()
    for name, rows in summary.get("breakdown", {}).items():
        yield from _breakdown(name, rows)


def _breakdown(name: str, rows: list[Data]) -> Iterator[Row]:
    shown = rows[:VALUES_SHOWN]
    yield None, f"By {name}{', the largest' * (len(rows) > len(shown))}:"
    for row in shown:
        value = "no value" if row["value"] is None else clip(str(row["value"]), VALUE_CHARS)
        size = row["bytes_in"]  # 0 for a step on vectors, which reads no text
        kept = f", with {percent(row['bytes_out'] / size)} of the text" if size else ""
        yield row["documents_out"], f"of {row['documents_in']:,} stay{kept}: {value}"


def _documents(count: int, where: str) -> Row:
    return count, f"document{'s' * (count != 1)} {where}"


def _step(settings: Data, step: Data) -> Iterator[Row]:
    removed, verb = (
        step["documents_removed"],
        "marked for removal" if settings["mark"] else "removed",
    )
    yield removed, f"{verb} ({percent(removed / max(step['documents_in'], 1))})"
    yield from facts(settings, {**step, "documents_removed": 0})
    for each in step.get("removed_by_input", [])[:INPUTS_SHOWN]:
        yield each["documents"], f"of {each['input'] or 'these'} for a match in {each['match']}"
    across = [each for each in step.get("removed_by_split", []) if each["split"] != each["match"]]
    for each in across[:INPUTS_SHOWN]:
        yield each["documents"], f"of the split {each['split']} for a match in {each['match']}"


def _sentences(settings: Data, step: Data, indent: str) -> Iterator[Row]:
    notes = (f"Note: {note}" for note in step.get("notes", ()))
    return ((None, indent + line) for line in (*details(settings, step), *notes))
