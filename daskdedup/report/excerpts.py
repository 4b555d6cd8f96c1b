"""Shortens two versions of a text to the places where they differ."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from daskdedup.methods.examples import Stretch

CONTEXT_CHARS = 140  # on each side of a difference
CHANGE_CHARS = 300  # at each end of a long difference
EXCERPT_CHARS = 2000  # no further difference is begun after so many
WORD_CHARS = 25  # a cut moves so far to fall between words


class Span(NamedTuple):
    kind: Literal["same", "changed", "same-skipped", "changed-skipped", "rest-skipped"]
    text: str = ""
    skipped: int = 0  # characters


class Excerpt(NamedTuple):
    left: list[Span]
    right: list[Span]


def excerpt(stretches: Iterable[Stretch]) -> Excerpt:
    """Lay out the first differences with some context. No more stretches are read than that."""
    sides, shown = Excerpt([], []), 0
    for left, right in stretches:
        if left != right and shown > EXCERPT_CHARS:
            return Excerpt(*([*side, Span("rest-skipped")] for side in sides))
        parts = [_shorten(text, same=left == right) for text in (left, right)]
        shown += max(sum(len(span.text) for span in part) for part in parts)
        for side, part in zip(sides, parts, strict=True):
            side += part
    return sides


def _shorten(text: str, same: bool) -> list[Span]:
    """Leave out the middle of a long stretch."""
    kind: Literal["same", "changed"] = "same" if same else "changed"
    ends = CONTEXT_CHARS if same else CHANGE_CHARS
    if len(text) <= 3 * ends:
        return [Span(kind, text)] if text else []
    stop = text.find(" ", ends, ends + WORD_CHARS)
    start = text.rfind(" ", -ends - WORD_CHARS, -ends)
    head, tail = text[: stop if stop > 0 else ends], text[start + 1 if start > 0 else -ends :]
    gap = Span("same-skipped" if same else "changed-skipped", "", len(text) - len(head + tail))
    return [Span(kind, head), gap, Span(kind, tail)]
