"""Removes identical documents. A key is the XXH3-128 of the text."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
from xxhash import xxh3_128_intdigest

from _daskdedup.keys.rows import run_starts
from daskdedup.config import TextNormConfig
from daskdedup.errors import OptionError
from daskdedup.methods.base import Summary, preset_option
from daskdedup.methods.documents import Documents, Rows
from daskdedup.methods.outcome import Matches
from daskdedup.methods.plans import ByKey
from daskdedup.methods.survivors import KeepsOne, Members
from daskdedup.options import flatten, names_of, option
from daskdedup.text.normalize import fingerprint, simplify

NORMALIZATION = names_of(TextNormConfig)
EMPTY = np.array(divmod(xxh3_128_intdigest(b""), 2**64), np.uint64)
PRESETS = {"datatrove": {"match_empty": True, "norm_numbers": True}}


@dataclass(frozen=True, kw_only=True)
class Exact(KeepsOne, ByKey):
    """Remove identical documents.

    The first copy stays. `mark` adds `exact_keep`, `exact_cluster_id` and `exact_cluster_size`.
    """

    name: ClassVar = "exact"
    purpose: ClassVar = "identical documents"
    presets: ClassVar = PRESETS
    ignored_roles: ClassVar = ()
    index_file: ClassVar = "{name}.exact.index"

    preset: str | None = preset_option(
        PRESETS, "datatrove: empty texts match, and normalize makes all numbers alike."
    )
    match_empty: bool = option(False, "Let empty texts match one another, unlike nulls.")
    normalize: bool | TextNormConfig | Mapping[str, Any] = option(
        False,
        "Compare normalised text. Any option of the normalisation implies it, and in Python it "
        "may be a TextNormConfig.",
        changes_keys=True,
        section="Normalisation",
    )
    config: TextNormConfig = TextNormConfig(norm_numbers=False)

    def check(self) -> None:
        super().check()
        theirs = self.against_column or self.columns
        if (1 if isinstance(theirs, str) else len(theirs)) != len(self.columns):
            raise OptionError(
                "exact compares rows column by column, so against_column must name as many "
                "columns as column does."
            )

    @classmethod
    def given(cls, config: Any) -> dict[str, Any]:
        values = super().given(config)
        normalize = values.pop("normalize", None)
        if isinstance(normalize, bool | np.bool_):
            return values | {"normalize": bool(normalize)}
        if normalize is not None:
            return flatten(TextNormConfig, normalize) | values | {"normalize": True}
        is_object = not (config is None or isinstance(config, Mapping))
        return values | {"normalize": True} if is_object else values

    @classmethod
    def derive(cls, values: dict[str, Any], named: Collection[str]) -> dict[str, Any]:
        if NORMALIZATION.intersection(named) and not values.setdefault("normalize", True):
            name = min(NORMALIZATION.intersection(named))
            raise OptionError(f"{name} needs normalize, which is off. Leave one of them out.")
        return values

    def key_settings(self) -> dict[str, Any]:
        unused = frozenset() if self.normalize else NORMALIZATION
        return {name: value for name, value in super().key_settings().items() if name not in unused}

    def fingerprint(self) -> dict[str, str]:
        return fingerprint() if self.normalize else {}

    def describe(self) -> Summary:
        settings = {k: v for k, v in super().describe().items() if k not in NORMALIZATION}
        return settings | {"normalize": self.normalize and asdict(self.config)}

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        digests = np.concatenate(documents.unlabelled.map(self._digest, threads))
        return documents.key_rows(digests).compress(documents.present, axis=0)[np.newaxis]

    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        """A cluster's id is its first document, which costs no coordination between tasks."""
        firsts = run_starts(keys, self.key_words)
        wanted = np.zeros_like(firsts) if self.references_only else ~(firsts & np.roll(firsts, -1))
        if known is not None:
            wanted |= known != 0
        if not self.match_empty:
            wanted &= (keys[:, 0] != EMPTY[0]) | (keys[:, 1] != EMPTY[1])
        keys, starts = keys[wanted], np.flatnonzero(firsts[wanted])
        documents, sizes = keys[:, self.key_words], np.diff(starts, append=len(keys))
        survivors = first = documents[starts].repeat(sizes)
        if self.ranking:
            ranks = keys[:, -1]
            best = ranks == np.minimum.reduceat(ranks, starts).repeat(sizes)
            survivors = documents[best].repeat(sizes)
        members = Members(documents, survivors, first, sizes.astype(np.uint64).repeat(sizes))
        if known is not None:
            old = known[wanted]
            members = members._replace(
                survivor=np.where(old, old, survivors),
                cluster_size=members.cluster_size + (old > 0),
            )
        return members.stacked()

    def find_frequent(self, keys: Iterable[Rows], known: Rows | None) -> Iterator[Rows]:
        old = 0 if known is None else int(known[0])
        empty = (next(iter(keys))[0, : self.hash_words] == EMPTY).all()
        if (self.references_only and not old) or (empty and not self.match_empty):
            return
        survivor = first = int(next(iter(keys))[0, self.key_words])
        if self.ranking:
            bests = (block[block[:, -1].argmin(), [-1, self.key_words]].tolist() for block in keys)
            _, survivor = min(bests)
        shared = np.array([old or survivor, first, sum(map(len, keys)) + bool(old)], np.uint64)
        for block in keys:
            yield np.column_stack([block[:, self.key_words], np.tile(shared, (len(block), 1))])

    @property
    def renumbered_column(self) -> int | None:
        return Members._fields.index("cluster_id") if self.mark else None

    def explain(self, documents: Documents, verdicts: Rows) -> Matches:
        matches = super().explain(documents, verdicts)
        return matches._replace(similarities=np.ones(len(matches.rows)))

    def cluster_labels(self, documents: Documents, members: Members) -> Rows:
        labels: Rows = documents.key_rows(self._digest(documents))[:, :-1].sum(axis=1)
        return labels

    def _digest(self, documents: Documents) -> Rows:
        if not self.normalize:
            return documents.digests()
        return documents.digests(lambda texts: simplify(texts, self.config))
