"""datatrove's `simplify_text` and Python's `str.lower`, on arrays.

Nearly every step of either treats a character the same wherever it stands. So the steps are run
once on every character, and a kernel looks up the results and handles what depends on context.
"""

import unicodedata
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from _daskdedup.normalize.rewrite import Kind, Rewriter
from daskdedup.config import TextNormConfig
from daskdedup.text import unicode
from daskdedup.text.unicode import fingerprint

__all__ = ["fingerprint", "lower", "simplify", "to_simplify"]

# What datatrove counts as punctuation. It includes most controls and the full-width digit one.
PUNCTUATION = (
    r"""!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~«´»–—’“”„…∶━►、。〈〉《》「」【】！％（），．１：；？～"""
    + "".join(map(chr, [*range(9), *range(11, 32), *range(127, 160)]))
)
WEEKDAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"

_LOWER_ONLY = TextNormConfig(
    norm_whitespace=False,
    remove_punctuation=False,
    norm_unicode_diacritics=False,
    norm_numbers=False,
)


def lower(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """`str.lower` of each text. There must be no nulls."""
    return _rewriter(_LOWER_ONLY).rewrite(texts, strip=False)


def simplify(texts: pa.LargeStringArray, config: TextNormConfig) -> pa.LargeStringArray:
    """datatrove's `simplify_text` of each text. There must be no nulls."""
    texts, rewriter = to_simplify(texts, config)
    return rewriter.rewrite(texts, strip=True)


def to_simplify(
    texts: pa.LargeStringArray, config: TextNormConfig
) -> tuple[pa.LargeStringArray, Rewriter]:
    """Do `simplify` up to its last step, which rewrites characters.

    Returns the texts so far, and the `Rewriter` for that step, which a kernel can apply as it
    reads.
    """
    if config.norm_weekdays or config.norm_monthnames:
        # Numbers come first in datatrove, but no name holds a digit, so the order is free.
        texts = _replace_dates(lower(texts) if config.lowercase else texts, config)
        config = replace(config, lowercase=False, norm_weekdays=False, norm_monthnames=False)
    return texts, _rewriter(config)


def _replace_dates(texts: pa.LargeStringArray, config: TextNormConfig) -> pa.LargeStringArray:
    import pyarrow.compute as pc

    if config.norm_weekdays:
        texts = pc.replace_substring_regex(texts, WEEKDAYS, "WEEKDAY")
    if config.norm_monthnames:
        texts = pc.replace_substring_regex(texts, MONTHS, "MONTH")
    return texts


@cache
def _rewriter(config: TextNormConfig) -> Rewriter:
    chars = unicode.varied()
    kinds = np.full(unicode.CODE_POINTS, Kind.PLAIN, np.uint8)
    classes = np.zeros(unicode.CODE_POINTS, np.uint8)
    changes: dict[str, str] = {}

    def assign(kind: Kind, members: str) -> None:
        kinds[unicode.to_codes(members)] = kind

    if config.lowercase:
        changes = {char: char.lower() for char in filter(str.istitle, chars)}
        assign(Kind.SIGMA, "Σ")
    if config.norm_unicode_diacritics:
        marks = dict.fromkeys(map(ord, unicode.in_category("Mn")))
        combining = "".join(filter(unicodedata.combining, chars))
        classes[unicode.to_codes(combining)] = list(map(unicodedata.combining, combining))
        composed = [char for char in chars if not unicodedata.is_normalized("NFD", char)]
        for char in {*changes, *composed, *combining, *map(chr, marks)}:
            parts = unicodedata.normalize("NFD", changes.get(char, char))
            changes[char] = kept = parts.translate(marks)
            if unicodedata.combining(parts[0]):
                kinds[ord(char)] = Kind.ATTACHED
            elif kept and unicodedata.combining(kept[-1]):
                kinds[ord(char)] = Kind.MARKED
    if config.remove_punctuation:
        changes |= dict.fromkeys(PUNCTUATION, " ")
    if config.norm_whitespace:
        assign(Kind.SPACE, unicode.whitespace())
        assign(Kind.SPACE, PUNCTUATION if config.remove_punctuation else "")
    if config.norm_numbers:
        assign(Kind.DIGIT, unicode.matching(r"\p{Nd}"))
    return Rewriter(kinds, changes, classes, *unicode.case_context())
