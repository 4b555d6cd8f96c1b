"""The template's filters, which make users' text safe and visible on the page."""

from collections.abc import Callable
from typing import Any

import regex

from daskdedup.wording import duration, number, percent

# Controls other than tabs and line ends, overrides of direction, and what UTF-8 cannot hold.
_OBEYED = regex.compile(r"(?!\r\n|[\t\n])[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]")
_BLANK = regex.compile(r"[\s\p{Cf}]+")
_SIGNS = {" ": " ", "\t": "→", "\n": "↵\n"}


def harmless(value: Any) -> Any:
    """Spell out the characters that a browser would obey or drop rather than show."""
    return _OBEYED.sub(lambda found: _spelt(found[0]), value) if type(value) is str else value


def visible(text: str) -> str:
    """If `text` is only whitespace or invisible characters, replace each with a visible sign."""
    if not _BLANK.fullmatch(text):
        return text
    return "".join(_SIGNS.get(char) or _spelt(char) for char in text)


def _spelt(char: str) -> str:
    return chr(0x2400 + ord(char)) if char < " " else f"⟨U+{ord(char):04X}⟩"


FILTERS: dict[str, Callable[..., str]] = {
    each.__name__: each for each in (visible, number, percent, duration)
}
