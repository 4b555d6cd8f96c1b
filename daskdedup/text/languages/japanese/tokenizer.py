"""Japanese, cut by a kernel into Sudachi's shortest units, with its installed dictionary."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
from sudachipy.errors import SudachiError

from _daskdedup.sudachi.segmenter import Segmenter
from daskdedup.errors import TokenizerError
from daskdedup.text.arrow import offsets_of
from daskdedup.text.languages.japanese import sudachi
from daskdedup.text.languages.python import in_bytes, spans_of
from daskdedup.text.languages.spacy import sentencizer
from daskdedup.text.languages.spacy.segmented import spans_from_words
from daskdedup.text.pieces import between
from daskdedup.text.tokenizer import Pieces, Spans, Tokenizer

# Sudachi limits its input, so datatrove cuts a text into chunks, by steps of a few characters.
CHUNK_BYTES = 40_000
STEP = 10


def chunks(text: str) -> Iterator[str]:
    """Cut `text` exactly as datatrove does, since each cut also ends a word and a sentence."""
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


def _chunked(texts: pa.LargeStringArray) -> Pieces:
    def ends(row: int, size: int) -> list[int]:
        if size <= CHUNK_BYTES:
            return [size]
        return list(accumulate(len(chunk.encode()) for chunk in chunks(texts[row].as_py())))

    sizes = np.diff(offsets_of(texts)).tolist()
    return between(texts, spans_of([ends(row, size) for row, size in enumerate(sizes)]))


class JapaneseTokenizer(Tokenizer):
    def __init__(self, dictionary: Path | None = None) -> None:
        self._path = dictionary or Path(str(files("sudachidict_core")), "resources", "system.dic")
        with self._reading():
            settings = sudachi.settings_for(self._path)
            self._segmenter = Segmenter(sudachi.blocks_of(self._path), settings)

    def words(self, texts: pa.LargeStringArray) -> Pieces:
        parts = _chunked(texts)
        found = self._split(parts.strings, stripped=True)
        return Pieces(found.strings, found.starts[parts.starts])

    def sentences(self, texts: pa.LargeStringArray) -> Pieces:
        parts = _chunked(texts)
        found = sentencizer.sentences(parts.strings, self._chunk_spans(parts.strings))
        return Pieces(found.strings, found.starts[parts.starts])

    def spans(self, texts: pa.LargeStringArray) -> Spans:
        """The ends of the sentences, with a quirk of datatrove's.

        It counts a chunk's offsets from the end of the previous sentence, and not from the chunk's
        start. So a space at the end of a chunk shifts all later offsets.
        """
        parts = _chunked(texts)
        found = self._chunk_spans(parts.strings)
        ends, starts = found.ends.copy(), found.starts[parts.starts]
        for row in np.flatnonzero(np.diff(parts.starts) > 1):
            lengths = []
            for part in range(*parts.starts[row : row + 2]):
                data, own = parts.strings[part].as_py().encode(), slice(*found.starts[part:][:2])
                lengths += [len(data[a:b].decode()) for a, b in pairwise([0, *found.ends[own]])]
            ends[starts[row] : starts[row + 1]] = in_bytes(texts[row].as_py(), accumulate(lengths))
        return Spans(ends, starts)

    def _chunk_spans(self, parts: pa.LargeStringArray) -> Spans:
        return spans_from_words(parts, self._split(parts, stripped=False))

    def _split(self, parts: pa.LargeStringArray, *, stripped: bool) -> Pieces:
        with self._reading():
            return Pieces(*self._segmenter.split(parts, stripped=stripped))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (SudachiError, ValueError) as error:
            raise TokenizerError(
                f"Cannot use the dictionary {self._path}: {error}. Install a current one."
            ) from None
