"""MinHash in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from _daskdedup.keys.rows import sort_rows
from daskdedup.config import MinhashConfig
from daskdedup.keywords import keywords
from daskdedup.memory.accumulator import Accumulator, clustered
from daskdedup.memory.containers import Texts
from daskdedup.memory.options import Arguments
from daskdedup.methods.core.documents import Documents, Rows, map_on_threads
from daskdedup.methods.core.outcome import Outcome
from daskdedup.methods.minhash import as_datatrove
from daskdedup.methods.minhash.chained import cluster
from daskdedup.options import flatten, names_of, reject_unknown
from daskdedup.text.languages.choice import DEFAULT_LANGUAGE

UNSIGNED = 2**64 - 1  # fills the row of a document that has no signature. No real hash is so large

Signature = list[int] | None


class MinHashDedup(Accumulator):
    """Decides as datatrove does: finds near-duplicates among all the documents added.

    It holds only their signatures. A later batch can change which document of a cluster is kept.
    """

    @keywords(MinhashConfig, meanings=Arguments)
    def __init__(
        self,
        config: Any = None,
        *,
        threads: int | None = None,
        language: Any = DEFAULT_LANGUAGE,
        python_tokenizer: bool = False,
        threshold: float | None = None,
        **fields: Any,
    ) -> None:
        if isinstance(config, Mapping):
            reject_unknown(config, names_of(MinhashConfig) | {"threshold"})
        elif threshold is not None:
            # Drop the config's default values, or its bands would conflict with the threshold.
            config = flatten(MinhashConfig, config)
            config = {k: v for k, v in config.items() if v != getattr(MinhashConfig, k, None)}
        fields |= {} if threshold is None else {"threshold": threshold}
        self._method = method = as_datatrove(
            config, language=language, python_tokenizer=python_tokenizer, **fields
        )
        self._language, layout = language, method.layout
        super().__init__(layout.buckets * layout.hash_columns, threads, method.signer.tokenizers)

    @property
    def config(self) -> MinhashConfig:
        return self._method.config

    @property
    def language(self) -> Any:
        return self._language

    @keywords(meanings=Arguments)
    def fit(self, texts: Texts, *, threads: int | None = None) -> Any:
        """Forget the documents added so far, add `texts`, and return their keep mask."""
        batch = self._container(texts, threads)
        _, verdicts = self._replace(batch)
        return batch.mask(clustered(len(batch), verdicts).keep)

    def keep_mask(self) -> list[bool]:
        """True for each document to keep."""
        return list(self._outcome().keep.tolist())

    def duplicates(self) -> list[int]:
        """The documents to remove, in ascending order."""
        return list(np.flatnonzero(~self._outcome().keep).tolist())

    def cluster_ids(self) -> list[int]:
        """For each document its cluster's place in `clusters()`, or -1."""
        return list(self._outcome().marks["cluster_id"].tolist())

    def cluster_sizes(self) -> list[int]:
        """For each document the size of its cluster, or 1."""
        return list(self._outcome().marks["cluster_size"].tolist())

    def clusters(self) -> list[list[int]]:
        """The clusters of two or more documents, in the order of their smallest members.

        Each lists its kept document first.
        """
        clusters: dict[int, list[int]] = {}
        for document, survivor in self._judged()[1][:, :2].tolist():
            members = clusters.setdefault(survivor, [survivor])
            if document != survivor:
                members.append(document)
        return list(clusters.values())

    def representatives(self) -> list[int]:
        """For each document the one that is kept in its place, which may be itself."""
        state, verdicts = self._judged()
        kept = np.arange(state.count)
        kept[verdicts[:, 0]] = verdicts[:, 1]
        return list(kept.tolist())

    def signature(self, index: int) -> Signature:
        """The signature of a document, or None if it is too short to have one."""
        with self._lock:
            if not 0 <= index < len(self):
                raise IndexError(f"There is no document {index}: {len(self):,} were added.")
            return _as_lists(self._log.row(index)[np.newaxis])[0]

    def _outcome(self) -> Outcome:
        state, verdicts = self._judged()
        return clustered(state.count, verdicts)

    def _sign(self, documents: Documents) -> Rows:
        bands, signed = zip(*documents.map(self._method.hashes), strict=True)
        signatures = np.concatenate(bands).reshape(len(documents), self._columns)
        signatures[~np.concatenate(signed)] = UNSIGNED
        return signatures

    def _renumber(self, block: Rows, first: int) -> None:
        """Nothing to do: the rows hold no numbers, since row i is the signature of document i."""

    def _judge(self, blocks: list[Rows], threads: int) -> Rows:
        width = self._method.layout.hash_columns

        def pairs(bucket: int) -> Rows:
            bands = np.concatenate([block[:, bucket * width :][:, :width] for block in blocks])
            keys = np.column_stack([bands, np.arange(len(bands), dtype=np.uint64)])
            return self._method.find(sort_rows(keys.compress(bands[:, 0] != UNSIGNED, axis=0)))

        return cluster(map_on_threads(pairs, range(self._method.layout.buckets), threads))


def _as_lists(signatures: Rows) -> list[Signature]:
    return [None if row[0] == UNSIGNED else row for row in signatures.tolist()]


@keywords(MinhashConfig, meanings=Arguments)
def minhash_dedup(
    texts: Texts,
    config: Any = None,
    *,
    threads: int | None = None,
    language: Any = DEFAULT_LANGUAGE,
    python_tokenizer: bool = False,
    threshold: float | None = None,
    **fields: Any,
) -> Any:
    """Decide as datatrove does: return a keep mask that is False for what its MinHash removes.

    That rule checks no match. `daskdedup.minhash` does, and takes the same texts.
    """
    corpus = MinHashDedup(
        config, language=language, python_tokenizer=python_tokenizer, threshold=threshold, **fields
    )
    return corpus.fit(texts, threads=threads)


@keywords(MinhashConfig, meanings=Arguments)
def minhash_signatures(
    texts: Texts,
    config: Any = None,
    *,
    threads: int | None = None,
    language: Any = DEFAULT_LANGUAGE,
    python_tokenizer: bool = False,
    threshold: float | None = None,
    **fields: Any,
) -> Any:
    """datatrove's signature of each text, bucket after bucket, or None where it has none.

    A str gives one signature, and anything else a list of them.
    """
    corpus = MinHashDedup(
        config, language=language, python_tokenizer=python_tokenizer, threshold=threshold, **fields
    )
    signatures = corpus._container(texts, threads).each(lambda part: _as_lists(corpus._sign(part)))
    return signatures[0] if isinstance(texts, str) else signatures
