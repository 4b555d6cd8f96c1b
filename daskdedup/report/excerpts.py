"""Shortens two versions of a text to the places where they differ."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from daskdedup.methods.core.examples import Stretch

CONTEXT_CHARS = 140  # on each side of a difference
CHANGE_CHARS = 300  # at each end of a long difference
EXCERPT_CHARS = 2000  # once so many characters are shown, later differences are left out
WORD_CHARS = 25  # how far the end of an excerpt may move, to fall between two words


class ShownText(NamedTuple):
    kind: Literal["same", "changed", "same-skipped", "changed-skipped", "rest-skipped"]
    text: str = ""
    skipped: int = 0  # characters


class Excerpt(NamedTuple):
    left: list[ShownText]
    right: list[ShownText]


def excerpt(stretches: Iterable[Stretch]) -> Excerpt:
    """Shorten two versions of a text to their first differences, with some text around each.

    `stretches` has the parts of both versions in pairs, and is read only as far as needed.
    """
    sides, shown = Excerpt([], []), 0
    for left, right in stretches:
        if left != right and shown > EXCERPT_CHARS:
            return Excerpt(*([*side, ShownText("rest-skipped")] for side in sides))
        parts = [_shorten(text, same=left == right) for text in (left, right)]
        shown += max(sum(len(span.text) for span in part) for part in parts)
        for side, part in zip(sides, parts, strict=True):
            side += part
    return sides


def _shorten(text: str, same: bool) -> list[ShownText]:
    """The pieces to show of `text`, without its middle if it is long.

    `same` says that both versions have this text, so less of it is shown.
    """
    kind: Literal["same", "changed"] = "same" if same else "changed"
    ends = CONTEXT_CHARS if same else CHANGE_CHARS
    if len(text) <= 3 * ends:
        return [ShownText(kind, text)] if text else []
    stop = text.find(" ", ends, ends + WORD_CHARS)
    start = text.rfind(" ", -ends - WORD_CHARS, -ends)
    head, tail = text[: stop if stop > 0 else ends], text[start + 1 if start > 0 else -ends :]
    gap = ShownText("same-skipped" if same else "changed-skipped", "", len(text) - len(head + tail))
    return [ShownText(kind, head), gap, ShownText(kind, tail)]
