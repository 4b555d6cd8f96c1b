"""How counts and users' text are put into words."""

from collections.abc import Callable, Mapping
from typing import Any

import regex

COUNTS = {
    "clusters": "clusters of duplicates",
    "largest_cluster": "documents in the largest cluster",
    "index_matches": "documents removed for a match with an index",
    "too_short": "documents too short to compare, and kept",
    "sentences_removed": "sentences removed",
    "lines_removed": "lines removed",
    "documents_edited": "documents edited",
    "documents_emptied": "documents left empty",
    "documents_reused": "documents whose signatures came from the work folder",
}

# Controls other than tabs and line ends, overrides of direction, and what UTF-8 cannot hold.
_OBEYED = regex.compile(r"(?!\r\n|[\t\n])[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]")
_BLANK = regex.compile(r"[\s\p{Cf}]+")
_SIGNS = {" ": " ", "\t": "→", "\n": "↵\n"}


def facts(counts: Mapping[str, Any], marked: bool) -> list[tuple[int, str]]:
    """A step's counts that are not zero, each with its label."""
    labels = {"documents_removed": f"documents {'marked' if marked else 'removed'}"} | COUNTS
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


def number(count: int, noun: str = "") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}" if noun else f"{count:,}"


def percent(share: float) -> str:
    """Never rounded to none or to all."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}".replace(".0%", "%")


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


FILTERS: dict[str, Callable[..., str]] = {
    each.__name__: each for each in (visible, number, percent, duration)
}
