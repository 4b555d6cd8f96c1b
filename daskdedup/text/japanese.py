"""Japanese, by SudachiPy's shortest units."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from threading import local

import pyarrow as pa
from sudachipy import Dictionary, SplitMode
from sudachipy.errors import SudachiError

from daskdedup.errors import TokenizerError
from daskdedup.text import sentencizer
from daskdedup.text.python import in_bytes, spaced, spans_of, split_each, stripped
from daskdedup.text.segmented import spans_from_words
from daskdedup.text.tokenizer import Pieces, Spans, Tokenizer

# Sudachi limits its input, so datatrove cuts a text into chunks, by steps of a few characters.
CHUNK_BYTES = 40_000
STEP = 10


def chunks(text: str) -> Iterator[str]:
    """datatrove's chunks. Each ends a word and a sentence, so the cuts must be the same."""
    size = len(text.encode())
    if size <= CHUNK_BYTES:
        yield text
        return

    def room(length: int) -> int:
        return CHUNK_BYTES - len(text[start : start + length].encode())

    start, guess = 0, int(CHUNK_BYTES * (len(text) / size) - STEP)
    while start < len(text):
        while room(guess) < 0:
            guess -= STEP
        length, rest = guess, len(text) - start
        while length < rest and room(length) > 0:
            length = min(length + STEP, rest)
        if room(length) < 0:
            length -= STEP
        yield text[start : start + length]
        start += length


class JapaneseTokenizer(Tokenizer):
    def __init__(self, dictionary: Path | None = None) -> None:
        try:
            self._dictionary = Dictionary(dict=dictionary and str(dictionary))
        except SudachiError as error:
            name = dictionary or "sudachidict_core"
            raise TokenizerError(f"This SudachiPy cannot use {name}: {error}") from None
        self._local = local()  # Sudachi releases the GIL, and a tokenizer serves one thread

    def words(self, texts: pa.LargeStringArray) -> Pieces:
        def split(text: str) -> list[str]:
            return spaced(stripped(chain.from_iterable(map(self._surfaces, chunks(text)))))

        return split_each(texts, split)

    def sentences(self, texts: pa.LargeStringArray) -> Pieces:
        parts = split_each(texts, lambda text: list(chunks(text)))
        found = sentencizer.sentences(parts.strings, self._chunk_spans(parts.strings))
        return Pieces(found.strings, found.starts[parts.starts])

    def spans(self, texts: pa.LargeStringArray) -> Spans:
        return spans_of([self._ends(text) for text in texts.to_pylist()])

    def _ends(self, text: str) -> list[int]:
        """datatrove counts from the last sentence's end, though a space may follow in its chunk."""
        ends = [0]
        for chunk in chunks(text):
            data, start = chunk.encode(), 0
            for end in self._chunk_spans(pa.array([chunk], pa.large_string())).ends.tolist():
                ends.append(ends[-1] + len(data[start:end].decode()))
                start = end
        return in_bytes(text, ends[1:])

    def _chunk_spans(self, parts: pa.LargeStringArray) -> Spans:
        def split(chunk: str) -> list[str]:
            return spaced(filter(str.strip, self._surfaces(chunk)))

        return spans_from_words(parts, split_each(parts, split))

    def _surfaces(self, chunk: str) -> list[str]:
        if not hasattr(self._local, "tokenizer"):
            self._local.tokenizer = self._dictionary.tokenizer(SplitMode.A)
        try:
            return [morpheme.surface() for morpheme in self._local.tokenizer.tokenize(chunk)]
        except SudachiError as error:
            # Sudachi's normalisation can swell a chunk past its limit, which stops datatrove.
            if "too long" not in str(error):
                raise
            half = len(chunk) // 2
            return self._surfaces(chunk[:half]) + self._surfaces(chunk[half:])
