"""What datatrove's `simplify_text` does to each character, as a table for the rewriting kernel.

Nearly every step treats a character the same wherever it stands. So the steps are run once on every
character, and the kernel looks up the results and handles what depends on context.
"""

import unicodedata
from functools import cache

import numpy as np

from _daskdedup.normalize.rewrite import Kind, Rewriter, Trait
from daskdedup.config import TextNormConfig
from daskdedup.text import unicode

# What datatrove counts as punctuation. It includes most controls and the full-width digit one.
PUNCTUATION = (
    r"""!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~«´»–—’“”„…∶━►、。〈〉《》「」【】！％（），．１：；？～"""
    + unicode.CONTROLS
)


@cache
def rewriter(config: TextNormConfig) -> Rewriter:
    """A `Rewriter` for all steps in `config` but those on weekdays and months."""
    chars = unicode.varied()
    kinds = np.full(unicode.CODE_POINTS, Kind.PLAIN, np.uint8)
    changes: dict[str, str] = {}

    def assign(kind: Kind, members: str) -> None:
        kinds[unicode.to_codes(members)] = kind

    if config.lowercase:
        changes = {char: char.lower() for char in filter(str.istitle, chars)}
        assign(Kind.SIGMA, "Σ")
    if config.norm_unicode_diacritics:
        marks = dict.fromkeys(map(ord, unicode.in_category("Mn")))
        composed = [char for char in chars if not unicodedata.is_normalized("NFD", char)]
        for char in {*changes, *composed, *unicode.combining(), *map(chr, marks)}:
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
    ignorable, cased = unicode.case_context()
    traits = ignorable * np.uint8(Trait.CASE_IGNORABLE) | cased * np.uint8(Trait.CASED)
    return Rewriter(kinds, changes, unicode.combining_classes(), traits)
