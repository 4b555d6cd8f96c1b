"""spaCy's sentencizer, for the tokens of any segmenter.

A terminal is a mark that can end a sentence, such as a period. After a terminal, the next sentence
starts at the first token that is not punctuation.
"""

from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.sentences import ends as sentence_ends
from daskdedup.text import unicode
from daskdedup.text.tokenizer import Pieces, Spans


@cache
def marks() -> NDArray[np.uint8]:
    """For each code point, 1 if it is punctuation plus 2 if it is a terminal."""
    from spacy.pipeline import Sentencizer

    punctuation = unicode.table(unicode.in_category("P"))
    return punctuation + np.uint8(2) * unicode.table(Sentencizer.default_punct_chars)


def spans(
    texts: pa.LargeStringArray, tokens: NDArray[np.int64], starts: NDArray[np.int64]
) -> Spans:
    """The sentences of texts whose tokens are known, those of whitespace included.

    Text i has `tokens[starts[i]:starts[i + 1]]`: rows of start and end, in bytes from its start.
    """
    return Spans(*sentence_ends.find_ends(texts, tokens, starts, marks()))


def sentences(texts: pa.LargeStringArray, spans: Spans) -> Pieces:
    """The stripped text of the spans, without the empty ones."""
    return Pieces(*sentence_ends.stripped(texts, *spans))
