"""Compares two documents as `minhash` would, to show why they do or do not match."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from _daskdedup.sketches.sets import jaccard
from daskdedup.dataframe.opening import open_step
from daskdedup.dataframe.specs import COMPARE_OPTIONS, StepSpec
from daskdedup.inputs.frames import frame_of
from daskdedup.keywords import keywords
from daskdedup.methods.core.documents import Documents
from daskdedup.methods.core.lists import Lists
from daskdedup.methods.minhash import THRESHOLD, MinHash
from daskdedup.methods.minhash.bands import match_chance
from daskdedup.methods.minhash.verified import Verified
from daskdedup.options import names_of


class Comparison(NamedTuple):
    """What `minhash` makes of two documents."""

    method: MinHash
    texts: list[str]
    similarity: float  # of the least similar parts, if the rows have several
    whole_similarity: float
    shingles: list[int]  # the distinct ones of each, or 0 if it is too short to have any
    shared_buckets: int

    @classmethod
    def of(cls, a: Any, b: Any, config: Any = None, **options: Any) -> Self:
        spec = StepSpec.of(MinHash, config, **options)
        rows = [each if isinstance(each, Mapping) else _row(each, spec) for each in (a, b)]
        table = frame_of(rows).table(spec.options.named_columns)
        step, _ = open_step(spec, table.schema)
        documents = step.reader.read(table, np.arange(2, dtype=np.uint64), validated=False)
        method = step.method
        assert isinstance(method, MinHash)
        features = Verified(method.signer, method.usage, THRESHOLD).features(documents)
        lists, keys = Lists.of(features), method.algorithm.sign(documents)
        whole = method.signer.similarity(documents[:1], documents[1:])
        shingles = _shingle_counts(method, documents)
        # A row that is too short for a shingle shares buckets only with an identical one, so a job
        # never compares its parts with those of another.
        similarity = float(jaccard(lists[:1], lists[1:])[0]) if all(shingles) else whole
        return cls(
            method,
            documents.texts.to_pylist(),
            similarity if documents.sizes.all() else 0.0,
            whole,
            shingles,
            int((keys[:, 0, :-1] == keys[:, 1, :-1]).all(axis=1).sum()) if keys.shape[1] > 1 else 0,
        )

    @property
    def chance(self) -> float:
        """The chance that two documents which are this similar share a bucket."""
        config = self.method.config
        return match_chance(self.whole_similarity, config.num_buckets, config.hashes_per_bucket)


@keywords(COMPARE_OPTIONS, also=names_of(MinHash))
def compare(a: Any, b: Any, config: Any = None, **options: Any) -> float:
    """The similarity of two documents, from 0 to 1, as `minhash` measures it with these options.

    Each of `a` and `b` is a text, a chat, or a row as a dict. `config` may give several options,
    as in `minhash`.
    """
    return Comparison.of(a, b, config, **options).similarity


def _row(value: Any, spec: StepSpec) -> dict[str, Any]:
    return {spec.options.columns[0]: value}


def _shingle_counts(method: MinHash, documents: Documents) -> list[int]:
    lists = method.signer.shingles(documents).to_arrow()
    return [len(each.values.unique()) for each in lists]
