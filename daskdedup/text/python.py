"""Tokenizers that run in Python, one document at a time."""

from collections.abc import Callable, Iterable
from itertools import chain
from threading import RLock
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.errors import OptionTypeError
from daskdedup.text.tokenizer import Pieces, Spans, Tokenizer

# Few such tokenizers are safe in threads, and datatrove shares them between languages.
_LOCK = RLock()


def _starts(groups: list[Any]) -> NDArray[np.int64]:
    return np.cumsum([0, *map(len, groups)], dtype=np.int64)


def split_each(texts: pa.LargeStringArray, split: Callable[[str], list[str]]) -> Pieces:
    groups = [split(text) for text in texts.to_pylist()]
    return Pieces(pa.array(list(chain.from_iterable(groups)), pa.large_string()), _starts(groups))


def spaced(words: Iterable[str]) -> list[str]:
    """Words as `Tokenizer.words` gives them."""
    return [f"{word} " for word in words]


class PythonTokenizer(Tokenizer):
    """Calls one of datatrove's word tokenizers, or any object with the same methods."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    def words(self, texts: pa.LargeStringArray) -> Pieces:
        with _LOCK:
            return split_each(texts, lambda text: spaced(self._tokenizer.word_tokenize(text)))

    def sentences(self, texts: pa.LargeStringArray) -> Pieces:
        self.check_sentences()
        with _LOCK:
            return split_each(texts, lambda text: list(self._tokenizer.sent_tokenize(text)))

    def spans(self, texts: pa.LargeStringArray) -> Spans:
        self.check_sentences()
        with _LOCK:
            groups = [self._ends(text) for text in texts.to_pylist()]
        return Spans(np.fromiter(chain.from_iterable(groups), np.int64), _starts(groups))

    def check_sentences(self) -> None:
        if not all(hasattr(self._tokenizer, name) for name in ("sent_tokenize", "span_tokenize")):
            raise OptionTypeError(
                f"{type(self._tokenizer).__name__} cannot split sentences. Give it sent_tokenize "
                "and span_tokenize, or pass split_sentences=False."
            )

    def _ends(self, text: str) -> list[int]:
        ends, chars, size = [], 0, 0
        for _, end in self._tokenizer.span_tokenize(text):
            size += len(text[chars:end].encode())
            chars = max(chars, end)
            ends.append(size)
        return ends
