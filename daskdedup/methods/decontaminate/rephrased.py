"""Finds the turns of documents that reword a question, by the cosine of their vectors.

Models hardly tell numbers apart, so the numbers in two texts decide what cosine they need.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import inf
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.vectors.units import COARSE_LENGTH, coarse, quantize
from daskdedup.methods.core.benchmarks import Benchmark
from daskdedup.methods.core.blas import one_blas_thread
from daskdedup.methods.core.documents import Mask, map_on_threads
from daskdedup.methods.core.lists import Ragged
from daskdedup.methods.decontaminate.items import Items, strings_of
from daskdedup.methods.decontaminate.rule import Needed, Rule
from daskdedup.methods.decontaminate.table import Analysis
from daskdedup.methods.decontaminate.tokens import Counts, Splitter
from daskdedup.text.arrow import offsets_of
from daskdedup.text.embedding.embedder import Embedder
from daskdedup.text.embedding.numbers import numbers_in

# The least cosine of two texts that share no number, that share some, and whose sets of two or more
# numbers are equal.
NO_NUMBER_COSINE, SOME_NUMBER_COSINE, SAME_NUMBERS_COSINE = 0.85, 0.80, 0.70

PROMPT_BYTES = 2000  # a longer text is not embedded: a question within it would not show
MOST_ITEMS = 250_000  # beyond this, comparing a text with them all takes longer than embedding it
SIGNS = r"[^\pL\pM\s.,?!'\"]"  # digits too
MOST_SIGNS = 0.15  # of a question's characters. With more it is a formula or code
LEAST_OWN = 0.5  # of a question's words. With fewer, its template decides its vector
MOST_ALIKE = 2  # if more questions are alike, they are taken to come from a template

WHOLE = COARSE_LENGTH**2  # the product of two coarse vectors that stands for a cosine of 1
TEXTS_AT_ONCE = 32


class Questions(NamedTuple):
    """The distinct questions of all benchmarks that can be found when they are reworded."""

    texts: pa.LargeStringArray
    vectors: NDArray[np.float32]  # coarse
    items: Ragged  # for each question, the items that ask it

    @classmethod
    def of(
        cls, benchmarks: Sequence[Benchmark], splitter: Splitter, rule: Rule, embedder: Embedder
    ) -> Self:
        """Choose and embed the questions. `splitter` and `rule` find the boilerplate in them."""
        items = Items.by_parts(benchmarks, splitter)
        texts = pa.concat_arrays(strings_of(benchmarks)[0])
        analysis, askers = Analysis.of(items, rule), items.askers()
        signs = np.asarray(pc.count_substring_regex(texts, SIGNS))
        chosen = (
            (askers.sizes > 0)
            & is_prompt(texts)
            & (analysis.if_whole >= Needed().whole_question)
            & (analysis.own >= LEAST_OWN * items.weights)
            & (signs <= MOST_SIGNS * np.asarray(pc.utf8_length(texts)))
        )
        texts = texts.filter(chosen)
        every = cls(texts, _vectors(texts, embedder), askers.select(chosen))
        with one_blas_thread():
            distinct = ~np.fromiter(every._has_many_alike(), np.bool_)
        return cls(texts.filter(distinct), every.vectors[distinct], every.items.select(distinct))

    def _has_many_alike(self) -> Iterator[bool]:
        """Yield for each question whether the model takes several others for the same.

        That is so for the questions from one template, and any other from it would match them too.
        """
        for start in range(0, len(self.texts), TEXTS_AT_ONCE):
            some = slice(start, start + TEXTS_AT_ONCE)
            matrix = self.vectors[some] @ self.vectors.T
            for text, products in zip(self.texts[some].to_pylist(), matrix, strict=True):
                near = np.count_nonzero(products >= SOME_NUMBER_COSINE * WHOLE)
                matching = islice(self._reworded(text, products), MOST_ALIKE + 1)
                yield bool(near > MOST_ALIKE) or len(list(matching)) > MOST_ALIKE

    def find(self, texts: pa.LargeStringArray, embedder: Embedder, threads: int) -> Counts:
        """Return `[text's position, item, cosine times WHOLE]` for the texts that reword an item.

        A text rewords at most one question, though several items may ask that.
        """
        prompts = np.flatnonzero(is_prompt(texts) & (len(self.texts) > 0))
        encoded = texts.take(prompts).dictionary_encode()
        distinct = encoded.dictionary

        def search(start: int) -> list[tuple[int, int]]:
            return list(self._nearest(distinct[start : start + TEXTS_AT_ONCE], embedder))

        with one_blas_thread():
            parts = map_on_threads(search, range(0, len(distinct), TEXTS_AT_ONCE), threads)
        nearest = np.array([each for part in parts for each in part], np.int64).reshape(-1, 2)
        questions, products = nearest[encoded.indices.to_numpy()].T
        items, starts = self.items
        rows = [
            (prompts[i], item, products[i])
            for i in np.flatnonzero(products)
            for item in items[starts[questions[i]] : starts[questions[i] + 1]]
        ]
        return np.array(rows, np.int64).reshape(-1, 3)

    def _nearest(self, texts: pa.LargeStringArray, embedder: Embedder) -> Iterator[tuple[int, int]]:
        """Yield for each text the nearest question that it rewords and their product, or zeros."""
        matrix = _vectors(texts, embedder) @ self.vectors.T
        for text, products in zip(texts.to_pylist(), matrix, strict=True):
            yield next(self._reworded(text, products), (0, 0))

    def _reworded(self, text: str, products: NDArray[np.float32]) -> Iterator[tuple[int, int]]:
        """Yield each question that `text` rewords with their product, the nearest first."""
        near = np.flatnonzero(products >= SAME_NUMBERS_COSINE * WHOLE)
        for question in near[np.argsort(-products[near], kind="stable")].tolist():
            if products[question] >= least_cosine(self.texts[question].as_py(), text) * WHOLE:
                yield question, min(int(products[question]), WHOLE)


def least_cosine(question: str, text: str) -> float:
    """The cosine from which `text` counts as a rewording of `question`.

    If all the numbers that they share come before the text's last question mark, the rest of the
    text is taken for an answer, whose numbers do not count.
    """
    asked, said, before_answer = map(numbers_in, (question, text, text.rpartition("?")[0]))
    if asked & said and asked & said <= before_answer:
        said = before_answer
    if asked - said and said - asked:  # another problem of the same kind
        return inf
    if asked == said and len(asked) > 1:
        return SAME_NUMBERS_COSINE
    return SOME_NUMBER_COSINE if asked & said else NO_NUMBER_COSINE


def is_prompt(texts: pa.LargeStringArray) -> Mask:
    """Whether each text is short enough to be embedded."""
    return np.diff(offsets_of(texts)) <= PROMPT_BYTES


def _vectors(texts: pa.LargeStringArray, embedder: Embedder) -> NDArray[np.float32]:
    """Whole numbers with exact products, so a cosine does not depend on the rest of its batch."""
    return coarse(quantize(embedder.embed(texts).vectors))
