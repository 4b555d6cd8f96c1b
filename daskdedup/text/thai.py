"""Thai, by PyThaiNLP's newmm for words and its crfcut for sentences."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from threading import Lock
from typing import Any, cast

import pyarrow as pa
from pythainlp.tokenize import sent_tokenize, word_tokenize
from pythainlp.util import Trie

from daskdedup.text.located import LocatingTokenizer
from daskdedup.text.python import spaced, split_each, stripped
from daskdedup.text.tokenizer import Pieces


class ThaiTokenizer(LocatingTokenizer):
    """Uses PyThaiNLP's own data, unless it is given a list of words and a model of sentences."""

    def __init__(self, words: Path | None = None, model: Path | None = None) -> None:
        self._split_words = word_tokenize
        self._split_sentences = sent_tokenize
        self._lock = Lock()  # the model has one tagger
        if words and model:
            dictionary = Trie(filter(None, words.read_text("utf-8-sig").splitlines()))
            self._split_words = partial(word_tokenize, custom_dict=dictionary)
            self._split_sentences = _crfcut(self._split_words, model)

    def words(self, texts: pa.LargeStringArray) -> Pieces:
        split = partial(self._split_words, engine="newmm-safe", keep_whitespace=False)
        return split_each(texts, lambda text: spaced(stripped(split(text))))

    def sentences(self, texts: pa.LargeStringArray) -> Pieces:
        with self._lock:
            return split_each(texts, lambda text: stripped(text and self._split_sentences(text)))


def _crfcut(split_words: Callable[[str], list[str]], model: Path) -> Callable[[str], list[str]]:
    """crfcut takes no other data, so this changes a copy of its module that nobody else sees."""
    spec = find_spec("pythainlp.tokenize.crfcut")
    assert spec and spec.loader
    module: Any = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.word_tokenize = split_words
    module._tagger.open(str(model))
    return cast(Callable[[str], list[str]], module.segment)
