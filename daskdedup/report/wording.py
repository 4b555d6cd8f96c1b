"""How counts and users' text are put into words."""

from collections.abc import Callable, Mapping
from typing import Any

import regex

from daskdedup.methods.base import Method
from daskdedup.wording import duration, number, percent

COUNTS = {
    "null_texts": "documents without a text, and kept",
    "documents_reused": "documents whose signatures came from the work folder",
}

# Controls other than tabs and line ends, overrides of direction, and what UTF-8 cannot hold.
_OBEYED = regex.compile(r"(?!\r\n|[\t\n])[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]")
_BLANK = regex.compile(r"[\s\p{Cf}]+")
_SIGNS = {" ": " ", "\t": "→", "\n": "↵\n"}


def facts(counts: Mapping[str, Any], method: Method) -> list[tuple[int, str]]:
    """A step's counts that are not zero, each with its label."""
    labels = {"documents_removed": f"documents {'marked' if method.mark else 'removed'}"}
    labels |= {**method.count_labels, **COUNTS}
    return [
        (count, label.replace("s ", " ", 1) if count == 1 else label)
        for name, label in labels.items()
        if (count := counts.get(name))
    ]


def harmless(value: Any) -> Any:
    """Spell out the characters that a browser would obey or drop rather than show."""
    return _OBEYED.sub(lambda found: _spelt(found[0]), value) if type(value) is str else value


def visible(text: str) -> str:
    """Signs for a difference that would otherwise show as nothing."""
    if not _BLANK.fullmatch(text):
        return text
    return "".join(_SIGNS.get(char) or _spelt(char) for char in text)


def _spelt(char: str) -> str:
    return chr(0x2400 + ord(char)) if char < " " else f"⟨U+{ord(char):04X}⟩"


FILTERS: dict[str, Callable[..., str]] = {
    each.__name__: each for each in (visible, number, percent, duration)
}
