"""Removes paraphrases. This file has the options and the plan.

Signing makes the key rows of `rows`, and for `texts` adds what the `guards` compare. `search` then
finds the matches within the `cells`.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from _daskdedup.vectors.units import LENGTH, quantize
from daskdedup.errors import OptionError
from daskdedup.methods.core.components import members, rule
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.method import Context, Method, Summary
from daskdedup.methods.core.outcome import Outcome, Tally
from daskdedup.methods.core.stages import Stages, Stream
from daskdedup.methods.core.survivors import KeepsOne
from daskdedup.methods.core.tokenizing import text_fingerprint
from daskdedup.methods.semantic.rows import VectorRows, key_rows
from daskdedup.methods.semantic.search import CellSearch
from daskdedup.methods.semantic.texts import text_key_rows
from daskdedup.options import option
from daskdedup.text.embedding.embedder import load_embedder
from daskdedup.text.embedding.files import DEFAULT_MODEL

MAX_SHARED_WORDS = 0.8


@dataclass(frozen=True, kw_only=True)
class Semantic(Method):
    """Remove paraphrases, by the embeddings of texts or by a column of vectors.

    A row goes only if its cosine with one that stays is at least `threshold`. `mark` adds
    `semantic_keep`, `semantic_cluster_id`, `semantic_cluster_size`, `semantic_similarity` and
    `semantic_component`.
    """

    name: ClassVar = "semantic"
    purpose: ClassVar = "paraphrases"
    supports: ClassVar = "group_by", "keep", "against", "vectors"

    threshold: float = option(0.95, "The least cosine for a removal.", above=0, most=1)
    model: str = option(
        DEFAULT_MODEL,
        "An embedding model in ONNX: its name on the Hugging Face Hub, or its folder.",
        metavar="NAME",
    )
    max_shared_words: float = option(
        MAX_SHARED_WORDS,
        "Different texts match only if they have less than this share of their words in common. "
        "1 turns off that guard, and the one on the order of words.",
        above=0,
        most=1,
    )
    probes: int = option(
        4,
        "The cells in which each row looks for matches. More find more, slowly.",
        least=1,
        most=64,
    )

    def validate(self) -> None:
        for_texts = self.model, self.max_shared_words
        if self.usage.has_vectors and for_texts != (DEFAULT_MODEL, MAX_SHARED_WORDS):
            raise OptionError(
                "With vector_column the cosine alone decides. Leave out model and max_shared_words."
            )

    @cached_property
    def rows(self) -> VectorRows:
        parts = 0 if self.usage.has_vectors else len(self.usage.text_parts)
        return VectorRows(parts, self.usage.ranked)

    @property
    def marks(self) -> dict[str, pa.DataType]:
        return KeepsOne(self.usage, verified=True).marks

    def settings(self) -> dict[str, Any]:
        unused = ("model", "max_shared_words") if self.usage.has_vectors else ()
        return {name: value for name, value in super().settings().items() if name not in unused}

    def key_settings(self) -> dict[str, Any]:
        return super().key_settings() | {"text_parts": self.usage.text_parts}

    def fingerprint(self) -> dict[str, str]:
        if self.usage.has_vectors:
            return {}
        return load_embedder(self.model).fingerprint() | text_fingerprint(None)

    def plan(self, stages: Stages) -> Stream:
        if self.usage.has_vectors:
            keys = stages.sign(self.sign_vectors, self.rows.layout, self.count_zeros)
        else:
            keys = stages.sign(self.sign_texts, self.rows.layout, self.count_unknown)
        search = CellSearch(
            rows=self.rows,
            threshold=self.threshold,
            probes=self.probes,
            most_shared_words=self.max_shared_words,
            references_only=self.usage.references_only,
        )
        rulings = stages.decide("decide", search.plan(stages, keys), partial(rule, reopen=False))
        return stages.decide("cluster", rulings, partial(members, marked=self.usage.marked))

    def sign_vectors(self, documents: Documents, threads: int = 1) -> Rows:
        assert documents.vectors is not None
        groups, guards = np.zeros_like(documents.numbers), np.zeros((len(documents), 0), np.uint64)
        return key_rows(documents, groups, guards, quantize(documents.vectors))

    def sign_texts(self, documents: Documents, threads: int = 1) -> Rows:
        return text_key_rows(documents, self.usage.text_parts, load_embedder(self.model), threads)

    def count_zeros(self, documents: Documents, keys: Rows) -> Counter[str]:
        return Counter(zero_vectors=int(documents.present.sum()) - keys.shape[1])

    def count_unknown(self, documents: Documents, keys: Rows) -> Counter[str]:
        vectors = replace(self.rows, ranked=False).vectors(keys[0])  # ranks are added later
        return Counter(unknown_texts=int(np.count_nonzero(vectors[:, 0] == LENGTH)))

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        return KeepsOne(self.usage, verified=True).apply(documents, verdicts)

    def summarize(self, tally: Tally, context: Context) -> Summary:
        summary = super().summarize(tally, context)
        if self.usage.has_vectors:
            return summary
        return summary | {"model_digest": load_embedder(self.model).digest}
