"""Lists the lines that were cut most often, for the summary and the report."""

from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.methods.core.examples import (
    PASSAGES,
    CutText,
    Example,
    Examples,
    Picker,
    Priority,
    Shortlist,
)
from daskdedup.methods.core.method import Context, Summary
from daskdedup.methods.core.outcome import Outcome
from daskdedup.methods.lines.columns import Removals
from daskdedup.wording import clip

FREQUENT_LINES = 20  # in the summary
# The cuts are counted for this many lines: the most frequent of those that are cut at all. Counting
# them for every line would take memory that grows with the corpus.
COUNTED_LINES = 200
NAMED_DOCUMENTS = 3  # for each line in the summary
LINE_CHARS = 2000

# The first documents that lose one line. Its `total` counts all that do. Each example's `count` is
# the number of documents that have the line, and its `verdict` is the line's number in its text.
Losses = Shortlist[Example]


def count_losses(removals: Removals, lines: pa.LargeStringArray, limit: int) -> Shortlist[Losses]:
    """The losses in one batch of its `limit` most frequent removed lines.

    `lines` has the text of each removal. A line's priority comes from its count in the whole
    corpus. So if it makes the list of the corpus, it made that of every batch that lost it, and its
    total is exact.
    """
    order = [~removals.total, *~removals.key.T, removals.document]
    rows = sort_rows(np.column_stack([*order, np.arange(len(lines), dtype=np.uint64)]))
    rows = rows.compress(run_starts(rows, len(order)), axis=0)  # a document may lose a line twice
    bounds = np.append(np.flatnonzero(run_starts(rows, len(order) - 1)), len(rows))

    def example(document: int, at: int) -> Example:
        text = clip(lines[at].as_py(), LINE_CHARS)
        return Example(document, text, int(removals.total[at]), verdict=(int(removals.line[at]),))

    entries: dict[Priority, Losses] = {}
    for start, stop in pairwise(bounds[: limit + 1].tolist()):
        named = rows[start : min(stop, start + NAMED_DOCUMENTS)].tolist()
        examples: dict[Priority, Example] = {(row[-2],): example(*row[-2:]) for row in named}
        entries[tuple(named[0][:-2])] = Shortlist(NAMED_DOCUMENTS, examples, stop - start)
    return Shortlist(limit, entries)


def batch_examples(removals: Removals, outcome: Outcome, picker: Picker) -> Examples:
    """Choose a batch's examples of edited documents, and one of each line that its tally lists."""
    documents = picker.documents

    @cache
    def cut_text(row: int) -> tuple[CutText, list[int]]:
        """The text in this row with its cuts, and the byte at which each of its lines starts."""
        lines = [line + b"\n" for line in documents.texts[row].as_py().encode().split(b"\n")]
        number, removed = documents.numbers[row], np.zeros(len(lines), np.bool_)
        own = slice(
            removals.document.searchsorted(number), removals.document.searchsorted(number, "right")
        )
        removed[removals.line[own]] = True
        return CutText.of_pieces(lines, removed.tolist()), [0, *accumulate(map(len, lines))]

    def with_surroundings(losses: Losses) -> Losses:
        first = _first(losses)
        row = int(documents.numbers.searchsorted(np.uint64(first.document)))
        (text, starts), (line,) = cut_text(row), first.verdict
        example = picker.passage(row, first.count, text, starts[line], starts[line + 1])
        return Shortlist(1, {(first.document,): example}, losses.total)

    edited = picker.changes(
        outcome.text, lambda row: cut_text(row)[0].stretches(), outcome.marks["removed"]
    )
    return replace(edited, lines=outcome.tally.frequent.map(with_surroundings))


def passages(lines: Shortlist[Losses]) -> Shortlist[Example]:
    """The report's example of each of the lines that most documents lose, with that count."""
    shown = (replace(_first(each), count=each.total) for each in _most_cut(lines)[:PASSAGES])
    return Shortlist(PASSAGES, {(place,): each for place, each in enumerate(shown)})


def frequent_lines(lines: Shortlist[Losses], context: Context) -> list[Summary]:
    """The summary's entry for each of the lines that most documents lose."""
    return [
        {
            "line": _first(losses).text,
            "documents": losses.total,
            "held_by": _first(losses).count,
            "examples": [context.position(each.document) for each in losses],
        }
        for losses in _most_cut(lines)[:FREQUENT_LINES]
    ]


def _most_cut(lines: Shortlist[Losses]) -> list[Losses]:
    return sorted(lines, key=lambda losses: -losses.total)


def _first(losses: Losses) -> Example:
    return next(iter(losses))
