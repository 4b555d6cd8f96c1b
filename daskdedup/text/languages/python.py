"""Tokenizers that run in Python, one document at a time."""

from collections.abc import Callable, Iterable
from itertools import accumulate, chain, pairwise
from threading import RLock
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.errors import OptionTypeError
from daskdedup.text.located import spans_of_sentences
from daskdedup.text.tokenizer import Pieces, Spans, Tokenizer

# Few of these tokenizers are thread-safe, and datatrove shares them between languages.
_LOCK = RLock()


def _starts(groups: list[Any]) -> NDArray[np.int64]:
    return np.cumsum([0, *map(len, groups)], dtype=np.int64)


def _split_each(texts: pa.LargeStringArray, split: Callable[[str], list[str]]) -> Pieces:
    groups = [split(text) for text in texts.to_pylist()]
    return Pieces(pa.array(list(chain.from_iterable(groups)), pa.large_string()), _starts(groups))


def in_bytes(text: str, offsets: Iterable[int]) -> list[int]:
    """Convert ascending offsets in characters to offsets in bytes of UTF-8."""
    bounds = pairwise(accumulate(offsets, max, initial=0))
    return list(accumulate(len(text[start:end].encode()) for start, end in bounds))


def spans_of(ends: list[list[int]]) -> Spans:
    return Spans(np.fromiter(chain.from_iterable(ends), np.int64), _starts(ends))


def require_sentence_methods(tokenizer: object) -> None:
    if not (hasattr(tokenizer, "sent_tokenize") and hasattr(tokenizer, "span_tokenize")):
        raise OptionTypeError(
            f"{type(tokenizer).__name__} cannot split sentences. Give it sent_tokenize and "
            "span_tokenize, or pass split_sentences=False."
        )


class PythonTokenizer(Tokenizer):
    """Calls one of datatrove's word tokenizers, or any object with the same methods."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    def words(self, texts: pa.LargeStringArray) -> Pieces:
        split = self._tokenizer.word_tokenize
        with _LOCK:
            return _split_each(texts, lambda text: [f"{w} " for w in split(text)])

    def sentences(self, texts: pa.LargeStringArray) -> Pieces:
        require_sentence_methods(self._tokenizer)
        with _LOCK:
            return _split_each(texts, lambda text: list(self._tokenizer.sent_tokenize(text)))

    def spans(self, texts: pa.LargeStringArray) -> Spans:
        require_sentence_methods(self._tokenizer)
        with _LOCK:
            return spans_of([self._ends(text) for text in texts.to_pylist()])

    def _ends(self, text: str) -> list[int]:
        try:
            return in_bytes(text, [end for _, end in self._tokenizer.span_tokenize(text)])
        except ValueError:  # datatrove did not find a sentence whose whitespace was changed
            texts = pa.array([text], pa.large_string())
            return list(spans_of_sentences(texts, self.sentences(texts)).ends)
