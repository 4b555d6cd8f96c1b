"""Finds where sentences end by searching the text for them, if a tokenizer gives no offsets."""

import pyarrow as pa

from _daskdedup.tokenize.align import sentence_ends
from daskdedup.text.tokenizer import Pieces, Spans, Tokenizer


def spans_of_sentences(texts: pa.LargeStringArray, sentences: Pieces) -> Spans:
    return Spans(sentence_ends(texts, *sentences), sentences.starts)


class LocatingTokenizer(Tokenizer):
    def spans(self, texts: pa.LargeStringArray) -> Spans:
        return spans_of_sentences(texts, self.sentences(texts))
