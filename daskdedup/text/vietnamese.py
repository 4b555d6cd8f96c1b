"""Vietnamese, by pyvi's model."""

from threading import Lock

import pyarrow as pa
from spacy.lang import vi
from spacy.vocab import Vocab

from daskdedup.text.python import spaced, split_each, stripped
from daskdedup.text.segmented import SegmentedTokenizer
from daskdedup.text.tokenizer import Pieces


class VietnameseTokenizer(SegmentedTokenizer):
    def __init__(self) -> None:
        # spaCy feeds the model other syllables than pyvi does. This method builds no document.
        self._split = vi.VietnameseTokenizer(Vocab(), use_pyvi=True).pyvi_tokenize
        self._lock = Lock()  # the model has one tagger

    def words(self, texts: pa.LargeStringArray) -> Pieces:
        with self._lock:
            return split_each(texts, lambda text: spaced(stripped(self._split(text))))
