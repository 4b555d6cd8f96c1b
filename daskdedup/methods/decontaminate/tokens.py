"""The tokens in which items and documents are compared.

A run of letters or of digits is a token that weighs a word. A sign, a bracket or an ideograph is
one that weighs half a word, and a letter of another script without spaces a third. So the spacing
of a formula does not matter, nor does the text around an item in Chinese or Thai.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.items.tokens import Role, split_tokens, weigh_as_words
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.lists import Ragged
from daskdedup.methods.core.parts import owners_of
from daskdedup.text import unicode
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.text.normalize import Normalizer
from daskdedup.text.scripts import IDEOGRAPHS, UNSPACED_LETTERS
from daskdedup.text.unicode_rules import BRACKETS, MINUSES, SIGNS, SYMBOLS_AS_PUNCTUATION
from daskdedup.text.words import hash_pieces

CLOSING_BRACKETS = ")]}"

Counts = NDArray[np.int64]
Weights = NDArray[np.int32]  # in parts of a WORD


class Turns(NamedTuple):
    """The tokens of documents. Each column, list element and chat message of one is a turn."""

    tokens: Rows
    turns: Counts  # the token at which each begins, followed by the number of tokens
    documents: Counts  # the turn at which each begins, followed by the number of turns


@dataclass(frozen=True)
class Splitter:
    """Normalises texts, and splits them into tokens. With `tokenizers`, each word is a token."""

    normalizer: Normalizer
    tokenizers: TokenizerChoice | None = None

    def split(self, texts: pa.LargeStringArray) -> Ragged:
        normalizer, config = self.normalizer, self.normalizer.config
        if self.tokenizers:
            words = self.tokenizers.tokenizer(None).words(normalizer.apply(texts))
            hashes, starts = hash_pieces(words)
            weigh_as_words(hashes)
            return Ragged(hashes, starts)
        if not normalizer.as_datatrove:  # the roles do these two steps, and spare the brackets
            steps = replace(config, remove_punctuation=False, norm_whitespace=False)
            normalizer = replace(normalizer, config=steps)
        return Ragged(*split_tokens(normalizer.apply(texts), _roles(config.remove_punctuation)))

    def turns(self, documents: Documents, joined: bool) -> Turns:
        """Split each turn of the documents. With `joined`, each document is a single turn."""
        texts, firsts = turns_of(replace(documents, fields=()) if joined else documents)
        return Turns(*self.split(texts), firsts)


def turns_of(documents: Documents) -> tuple[pa.LargeStringArray, Counts]:
    """The text of each turn, and the turn at which each document begins, as in `Turns`."""
    if not documents.fields:
        return documents.texts, np.arange(len(documents) + 1)
    texts = pa.concat_arrays([each.flatten().field("text") for each in documents.fields])
    owners = np.concatenate([owners_of(each) for each in documents.fields])
    order = np.argsort(owners, kind="stable")
    return texts.take(order), owners[order].searchsorted(np.arange(len(documents) + 1))


@cache
def _roles(without_punctuation: bool) -> NDArray[np.uint8]:
    roles = np.full(unicode.CODE_POINTS, Role.LETTER, np.uint8)
    for role, blocks in (Role.SYMBOL, IDEOGRAPHS), (Role.UNSPACED, UNSPACED_LETTERS):
        for first, last in blocks:
            roles[first : last + 1] = role
    punctuation = unicode.in_category("P") + SYMBOLS_AS_PUNCTUATION
    for characters, role in [  # a later line overrides an earlier one
        (unicode.in_category("Nd"), Role.DIGIT),
        (unicode.in_category("M"), Role.MARK),
        (unicode.in_category("S"), Role.SYMBOL),
        (punctuation, Role.GAP if without_punctuation else Role.SYMBOL),
        (SIGNS + CLOSING_BRACKETS, Role.SYMBOL),
        (BRACKETS, Role.BRACKET),
        (MINUSES, Role.DASH if without_punctuation else Role.SYMBOL),
        (unicode.whitespace() + unicode.CONTROLS, Role.GAP),
    ]:
        roles[unicode.to_codes(characters)] = role
    return roles
