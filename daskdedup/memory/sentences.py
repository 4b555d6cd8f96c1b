"""Sentence deduplication in memory."""

from typing import Any, NamedTuple

import numpy as np

from _daskdedup.keys.rows import sort_rows
from daskdedup.config import SentDedupConfig
from daskdedup.keywords import keywords
from daskdedup.memory.accumulator import EditingAccumulator
from daskdedup.memory.containers import Texts, short_repr
from daskdedup.memory.options import Arguments
from daskdedup.methods.core.documents import MAX_DOCUMENT_BYTES, Documents, Rows
from daskdedup.methods.core.outcome import Outcome
from daskdedup.methods.sentences import Sentences
from daskdedup.options import resolve
from daskdedup.text.languages.choice import DEFAULT_LANGUAGE

# A window is held as its hash and `document * WINDOWS + window`. A sentence has at least one byte,
# so no document has more windows than this.
WINDOWS = MAX_DOCUMENT_BYTES


class SentenceDedupResult(NamedTuple):
    """The texts without their repeated sentences, and a mask of the documents to keep.

    Both fields come in the kind of container that the texts came in.
    """

    text: Any  # without the repeated windows. A dropped document has its cut text here too
    keep: Any

    def __repr__(self) -> str:
        return short_repr(self)


class SentenceDedup(EditingAccumulator):
    """Decides as datatrove does: cuts every window, or run of `n_sentences`, seen before.

    Pass every batch to `add`, and then each again to `filter`. It holds 16 bytes for each window.
    """

    @keywords(SentDedupConfig, meanings=Arguments)
    def __init__(
        self,
        config: Any = None,
        *,
        language: Any = DEFAULT_LANGUAGE,
        python_tokenizer: bool = False,
        threads: int | None = None,
        **fields: Any,
    ) -> None:
        config = resolve(SentDedupConfig, config, **fields)
        self._method = Sentences.compatible(
            config, language=language, python_tokenizer=python_tokenizer
        )
        self._language = language
        super().__init__(2, threads, self._method.tokenizers)

    @property
    def config(self) -> SentDedupConfig:
        return self._method.config

    @property
    def language(self) -> Any:
        return self._language

    def duplicates(self) -> list[tuple[int, int]]:
        """The `(document, window)` pairs to remove, sorted.

        A window is a run of sentences, and has the number of its first sentence.
        """
        return [(document, window) for document, window in self._judged()[1][:, :2].tolist()]

    @keywords(meanings=Arguments)
    def filter(
        self, texts: Texts, *, start: int = 0, threads: int | None = None
    ) -> SentenceDedupResult:
        """Cut `texts`, which were added as documents `start`, `start + 1` and so on."""
        return SentenceDedupResult(*self._filter(texts, start, threads))

    @keywords(meanings=Arguments)
    def fit(self, texts: Texts, *, threads: int | None = None) -> SentenceDedupResult:
        """Forget the documents added so far, add `texts`, and return them cut."""
        return SentenceDedupResult(*self._fit(texts, threads))

    def _sign(self, documents: Documents) -> Rows:
        hashes, numbers, windows = self._method.sign(documents)[0].T
        return np.column_stack([hashes, numbers * WINDOWS + windows])

    def _renumber(self, block: Rows, first: int) -> None:
        block[:, 1] += first * WINDOWS

    def _judge(self, blocks: list[Rows], threads: int) -> Rows:
        hashes, places = sort_rows(np.concatenate(blocks)).T
        keys = np.column_stack([hashes, *np.divmod(places, WINDOWS)])
        return self._method.arrange(self._method.find(keys))

    def _documents_in(self, verdicts: Rows) -> Rows:
        return verdicts[:, 0]

    def _apply(self, documents: Documents, verdicts: Rows) -> Outcome:
        return self._method.apply(documents, verdicts)


@keywords(SentDedupConfig, meanings=Arguments)
def sentence_dedup(
    texts: Texts,
    config: Any = None,
    *,
    language: Any = DEFAULT_LANGUAGE,
    python_tokenizer: bool = False,
    threads: int | None = None,
    **fields: Any,
) -> SentenceDedupResult:
    """Decide as datatrove does: return the texts and the keep mask that its stages give."""
    corpus = SentenceDedup(config, language=language, python_tokenizer=python_tokenizer, **fields)
    return corpus.fit(texts, threads=threads)
