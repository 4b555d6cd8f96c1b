"""Thai, cut by kernels with the dictionary, patterns and model of the installed PyThaiNLP."""

from functools import cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable

import numpy as np
import pyarrow as pa

from _daskdedup.sentences.crfcut import NGRAMS, Tagger
from _daskdedup.tokenize.newmm import Segmenter
from daskdedup.errors import TokenizerError
from daskdedup.text.arrow import offsets_of
from daskdedup.text.languages import crfsuite
from daskdedup.text.languages.patterns.automaton import compile_pattern
from daskdedup.text.languages.spacy import sentencizer
from daskdedup.text.languages.thai.pythainlp_import import import_pythainlp
from daskdedup.text.located import LocatingTokenizer
from daskdedup.text.pieces import owners
from daskdedup.text.tokenizer import Pieces, Spans

import_pythainlp()
CORPUS = files("pythainlp.corpus")


class ThaiTokenizer(LocatingTokenizer):
    def __init__(
        self,
        words: Traversable = CORPUS / "words_th.txt",
        model: Traversable = CORPUS / "sentenceseg_crfcut.model",
    ) -> None:
        from pythainlp.tokenize.newmm import _PAT_NONTHAI
        from pythainlp.tokenize.tcc_p import _PAT_TCC

        lines = words.read_text("utf-8-sig").splitlines()
        self._segmenter = Segmenter(
            pa.array([line.strip() for line in lines], pa.large_string()),
            compile_pattern(_PAT_TCC.pattern),
            compile_pattern(_PAT_NONTHAI.pattern),
        )
        self._model = model

    def words(self, texts: pa.LargeStringArray) -> Pieces:
        return Pieces(*self._segmenter.words(texts))

    def sentences(self, texts: pa.LargeStringArray) -> Pieces:
        tokens, starts = self._segmenter.tokens(texts)
        lasts = np.flatnonzero(self._tagger.ends(tokens, starts))
        offsets, firsts = offsets_of(tokens), lasts.searchsorted(starts)
        ends = offsets[lasts + 1] - offsets[starts[owners(firsts)]]
        return sentencizer.sentences(texts, Spans(ends, firsts))

    @cached_property
    def _tagger(self) -> Tagger:
        try:
            return _tagger(crfsuite.Model(self._model.read_bytes()))
        except ValueError as error:
            raise TokenizerError(f"Cannot use {self._model}: {error}. Restore it.") from None


def _tagger(model: crfsuite.Model) -> Tagger:
    from pythainlp.tokenize.crfcut import _ENDERS, _STARTERS

    places = [f"{n}_{start}_{start + n}" for n, start in NGRAMS]
    starts = [f"word_{place}=" for place in places]
    ngrams = sorted(model.endings(starts))
    patterns = 2 ** max(n for n, _ in NGRAMS)
    kind_weights = model.weights(
        f"{kind}_{place}={'|'.join(kind if bits >> i & 1 else 'normal' for i in range(n))}"
        for place, (n, _) in zip(places, NGRAMS, strict=True)
        for kind in ("ender", "starter")
        for bits in range(patterns)
    )
    return Tagger(
        ngrams,
        model.table(starts, ngrams),
        (_ENDERS, _STARTERS),
        kind_weights.reshape(len(places), 2, patterns, -1),
        model.weights(["bias"]),
        model.transitions,
        model.labels.index("E"),
    )
