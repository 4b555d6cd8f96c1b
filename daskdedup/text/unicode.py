"""Tables of character properties, from the running interpreter and from `regex`.

A table has an entry for every code point, so a kernel can index it with whatever it decodes.
"""

import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from daskdedup.versions import version

CODE_POINTS = 0x110000
CONTROLS = "".join(map(chr, [*range(9), *range(11, 32), *range(127, 160)]))  # but tab and newline

# The other code points are unified ideographs, private or unassigned. None of those is a mark, a
# digit, punctuation, a symbol or a space, has a case or decomposes. Leaving them out saves time.
_VARIED = np.r_[0:0xD800, 0xF900:0x20000, 0x2F800:0x30000, 0xE0000:0xE1000].astype("<u4")


def to_text(codes: NDArray[Any]) -> str:
    return codes.astype("<u4").tobytes().decode("utf-32-le")


def to_codes(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


@cache
def varied() -> str:
    """One string of all characters except unified ideographs and most unassigned or private ones.

    Those left out are never marks, digits, punctuation, symbols or spaces, and have no case.
    """
    return to_text(_VARIED)


def table(chars: Iterable[str]) -> NDArray[np.bool_]:
    """An array with an entry for every code point, which is True for each of `chars`."""
    result = np.zeros(CODE_POINTS, np.bool_)
    result[to_codes("".join(chars))] = True
    return result


@cache
def whitespace() -> str:
    """The characters at which str.split cuts."""
    return "".join(filter(str.isspace, varied()))


@cache
def combining() -> str:
    """The marks whose order after a letter is of no account, so that normalisation sorts them."""
    return "".join(filter(unicodedata.combining, in_category("M")))


@cache
def combining_classes() -> NDArray[np.uint8]:
    """For every code point, the class by which such marks are sorted, or 0 if it is not one."""
    classes = np.zeros(CODE_POINTS, np.uint8)
    classes[to_codes(combining())] = list(map(unicodedata.combining, combining()))
    return classes


@cache
def _categories() -> NDArray[np.bytes_]:
    return np.frombuffer("".join(map(unicodedata.category, varied())).encode(), "S2")


def in_category(prefix: str) -> str:
    """The characters of `varied()` whose general category starts with `prefix`."""
    return to_text(_VARIED[_categories().astype(f"S{len(prefix)}") == prefix.encode()])


def matching(pattern: str) -> str:
    """The characters that match `pattern`, a character class of the package `regex`.

    That package's Unicode data is newer than the interpreter's.
    """
    return "".join(regex.findall(f"{pattern}+", varied()))


def _makes_sigma_final(before: str) -> NDArray[np.bool_]:
    """For each character c of `varied()`, whether `(before + c + "Σ").lower()` ends in "ς"."""
    end = "\U0010ffff"
    probes = np.tile(to_codes(f"{before}?Σ{end}"), (len(_VARIED), 1))
    probes[:, len(before)] = _VARIED
    lowered = to_codes(to_text(probes).lower())
    return np.asarray(lowered[np.flatnonzero(lowered == ord(end)) - 1] == ord("ς"))


@cache
def case_context() -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Two tables by code point, which decide whether `str.lower` makes a sigma final.

    The first marks the characters that it skips when it looks around a sigma, and the second the
    other cased ones. The interpreter publishes neither property, so they are read from what it
    does.
    """
    cased = _makes_sigma_final("")
    ignorable = _makes_sigma_final("a") & ~cased
    return table([to_text(_VARIED[ignorable])]), table([to_text(_VARIED[cased])])


def fingerprint() -> dict[str, str]:
    """The versions of the Unicode data in use."""
    return {"unicode": unicodedata.unidata_version, "regex": version("regex")}
