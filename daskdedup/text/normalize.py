"""Normalises arrays of texts, by Unicode's rules or as datatrove's `simplify_text` does."""

from dataclasses import dataclass, replace

import pyarrow as pa

from _daskdedup.normalize.rewrite import Rewriter
from daskdedup.config import TextNormConfig
from daskdedup.text import datatrove_rules, unicode_rules
from daskdedup.text.unicode import fingerprint

__all__ = ["Normalizer", "fingerprint", "lower", "simplify"]

WEEKDAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"

_LOWER_ONLY = TextNormConfig(
    norm_whitespace=False,
    remove_punctuation=False,
    norm_unicode_diacritics=False,
    norm_numbers=False,
)


@dataclass(frozen=True)
class Normalizer:
    """The steps in `config`, done by one of the two sets of rules. Texts must not be null."""

    config: TextNormConfig
    as_datatrove: bool

    def apply(self, texts: pa.LargeStringArray) -> pa.LargeStringArray:
        texts, rewriter = self.before_rewriting(texts)
        return rewriter.rewrite(texts, strip=True)

    def before_rewriting(self, texts: pa.LargeStringArray) -> tuple[pa.LargeStringArray, Rewriter]:
        """Do `apply` up to its last step, which rewrites characters.

        Returns the texts so far, and the `Rewriter` for that step, which a kernel can apply as it
        reads.
        """
        config, rules = self.config, datatrove_rules if self.as_datatrove else unicode_rules
        if config.norm_weekdays or config.norm_monthnames:
            # Numbers come first in datatrove, but no name holds a digit, so the order is free.
            if config.lowercase:
                texts = rules.rewriter(_LOWER_ONLY).rewrite(texts, strip=False)
            texts = _replace_dates(texts, config)
            config = replace(config, lowercase=False, norm_weekdays=False, norm_monthnames=False)
        return texts, rules.rewriter(config)


def lower(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """`str.lower` of each text. There must be no nulls."""
    return datatrove_rules.rewriter(_LOWER_ONLY).rewrite(texts, strip=False)


def simplify(texts: pa.LargeStringArray, config: TextNormConfig) -> pa.LargeStringArray:
    """datatrove's `simplify_text` of each text. There must be no nulls."""
    return Normalizer(config, as_datatrove=True).apply(texts)


def _replace_dates(texts: pa.LargeStringArray, config: TextNormConfig) -> pa.LargeStringArray:
    import pyarrow.compute as pc

    if config.norm_weekdays:
        texts = pc.replace_substring_regex(texts, WEEKDAYS, "WEEKDAY")
    if config.norm_monthnames:
        texts = pc.replace_substring_regex(texts, MONTHS, "MONTH")
    return texts
