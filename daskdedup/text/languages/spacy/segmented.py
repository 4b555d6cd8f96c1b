"""Tokenizers whose words come from a segmenter, and whose sentences from spaCy's sentencizer."""

import pyarrow as pa

from _daskdedup.tokenize.align import token_bounds
from daskdedup.text.languages.spacy import sentencizer
from daskdedup.text.tokenizer import Pieces, Spans, Tokenizer


def spans_from_words(texts: pa.LargeStringArray, words: Pieces) -> Spans:
    return sentencizer.spans(texts, *token_bounds(texts, *words))


class SegmentedTokenizer(Tokenizer):
    def sentences(self, texts: pa.LargeStringArray) -> Pieces:
        return sentencizer.sentences(texts, self.spans(texts))

    def spans(self, texts: pa.LargeStringArray) -> Spans:
        return spans_from_words(texts, self.words(texts))
