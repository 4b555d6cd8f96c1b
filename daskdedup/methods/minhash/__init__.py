"""Removes near-duplicate documents. This file has the options, which choose an algorithm.

`verified` is the default one, and `chained` is datatrove's. Both get their keys from `signing`.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import pyarrow as pa

from daskdedup.config import MinhashConfig
from daskdedup.errors import OptionError
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.examples import Cluster, Example, Examples
from daskdedup.methods.core.indexed import Indexed
from daskdedup.methods.core.method import Context, Input, Method, preset_option
from daskdedup.methods.core.normalizing import AS_DATATROVE, DEFAULT_STEPS, Normalizing
from daskdedup.methods.core.outcome import Outcome
from daskdedup.methods.core.stages import Stages, Stream
from daskdedup.methods.core.tokenizing import Tokenizing, text_fingerprint
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.minhash.bands import bands_for_recall, bands_for_step, midpoint
from daskdedup.methods.minhash.chained import Chained
from daskdedup.methods.minhash.signing import Signer
from daskdedup.methods.minhash.verified import Verified
from daskdedup.options import build, option
from daskdedup.text.languages.choice import TokenizerChoice

THRESHOLD = 0.7
BANDS = "num_buckets", "hashes_per_bucket"

PRESETS = {
    "datatrove": {
        "verify": False,
        "signature": "datatrove",
        **AS_DATATROVE,
        "ambiguous_codes": "refuse",
    },
    "code": {
        "words": "symbols",
        "lowercase": False,
        "remove_punctuation": False,
        "norm_unicode_diacritics": False,
        "ignore_opening_comment": True,
    },
}


@dataclass(frozen=True, kw_only=True)
class MinHash(Method):
    """Remove near-duplicate documents.

    A document goes only if one that stays is at least `threshold` similar to it. `mark` adds
    `minhash_keep`, `minhash_cluster_id`, `minhash_cluster_size`, `minhash_similarity` and
    `minhash_component`.
    """

    name: ClassVar = "minhash"
    purpose: ClassVar = "near-duplicate documents"
    presets: ClassVar = PRESETS
    reads: ClassVar = Input.PARTS
    supports: ClassVar = "group_by", "language_column", "keep", "against", "index"

    preset: str | None = preset_option(
        PRESETS,
        "datatrove: its decisions, bit for bit. code: for source files.",
        common=True,
    )
    threshold: float | None = option(
        THRESHOLD,
        "The least Jaccard similarity for a removal. It chooses the buckets and their hashes. If "
        "only those are given, it is their midpoint.",
        above=0,
        most=1,
        common=True,
    )
    verify: bool = option(
        True,
        "Check the true similarity of each match. If not, matches chain, as in datatrove.",
        changes_keys=True,
    )
    words: str = option(
        "spaces",
        "Where words end: at spaces, with short clusters for scripts without any; also around "
        "symbols; or by a language's tokenizer, which naming a language implies.",
        choices=("spaces", "symbols", "language"),
        changes_keys=True,
    )
    signature: str = option(
        "fast",
        "Ours, or datatrove's, which naming hash_fc or precision implies.",
        choices=("fast", "datatrove"),
        changes_keys=True,
    )
    ignore_opening_comment: bool = option(
        False,
        "Leave out the comments that open a source file, such as its licence.",
        changes_keys=True,
    )
    config: MinhashConfig = MinhashConfig(
        5, *bands_for_recall(THRESHOLD), norm_config=DEFAULT_STEPS
    )
    normalizing: Normalizing = Normalizing()
    tokenizing: Tokenizing = Tokenizing()

    @classmethod
    def derive(cls, values: dict[str, Any], named: Collection[str], usage: Usage) -> dict[str, Any]:
        if values.keys() & {"hash_fc", "precision"}:
            values.setdefault("signature", "datatrove")
        given = build(cls, values)
        if given.tokenizing.names_language(usage) or given.signature == "datatrove":
            values.setdefault("words", "language")
        threshold = values.get("threshold")
        bands = {name: values[name] for name in BANDS if name in values}
        if given.verify:
            chosen = dict(zip(BANDS, bands_for_recall(threshold or THRESHOLD), strict=True)) | bands
            threshold = threshold or (midpoint(**chosen) if bands else THRESHOLD)
        elif threshold is None:
            chosen = {name: getattr(MinhashConfig, name) for name in BANDS} | bands
        elif bands:
            raise OptionError(f"threshold chooses {min(bands)}. Give only one of the two.")
        else:
            chosen = dict(zip(BANDS, bands_for_step(threshold), strict=True))
        return Normalizing.derive(values) | chosen | {"threshold": threshold}

    def validate(self) -> None:
        needs_tokenizer = (
            self.tokenizing.names_language(self.usage) or self.signature == "datatrove"
        )
        if needs_tokenizer and not self.tokenizers:
            raise OptionError(
                f"words={self.words!r} uses no tokenizer, but a language and datatrove's signature "
                "need one. Give one or the other."
            )

    @cached_property
    def tokenizers(self) -> TokenizerChoice | None:
        return self.tokenizing.choice(self.usage) if self.words == "language" else None

    @cached_property
    def signer(self) -> Signer:
        as_datatrove, symbols = self.signature == "datatrove", self.words == "symbols"
        normalizer = self.normalizing.normalizer(self.config.norm_config)
        return Signer(
            self.config,
            normalizer,
            as_datatrove,
            symbols,
            self.tokenizers,
            self.ignore_opening_comment,
        )

    @cached_property
    def algorithm(self) -> Verified | Chained:
        if self.verify:
            return Verified(self.signer, self.usage, self.threshold or THRESHOLD)
        return Chained(self.signer, self.usage)

    @property
    def marks(self) -> dict[str, pa.DataType]:
        return self.algorithm.clusters.marks

    @property
    def indexed(self) -> Indexed:
        return self.algorithm.indexed

    def fingerprint(self) -> dict[str, str]:
        return text_fingerprint(self.tokenizers)

    def plan(self, stages: Stages) -> Stream:
        return self.algorithm.plan(stages)

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        return self.algorithm.clusters.apply(documents, verdicts)

    def annotate(self, examples: Examples, context: Context) -> Examples:
        """Add to each example of a cluster's member its similarity to the survivor, if missing."""

        def measured(cluster: Cluster) -> Cluster:
            survivor = next(iter(cluster)).as_batch()

            def with_similarity(member: Example) -> Example:
                if member.similarity is not None:
                    return member
                return replace(
                    member, similarity=self.signer.similarity(survivor, member.as_batch())
                )

            return cluster.map(with_similarity)

        return replace(
            examples, largest=examples.largest.map(measured), sampled=examples.sampled.map(measured)
        )


def as_datatrove(config: Any = None, /, **keywords: Any) -> Chained:
    """datatrove's MinHash algorithm, for use outside a job.

    Its options are datatrove's defaults, overridden by `config` and then by `keywords`.
    """
    method = MinHash.compatible(config, **keywords)
    return Chained(method.signer, method.usage)
