"""Removes identical documents. A document's key is the XXH3-128 hash of its text."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from xxhash import xxh3_128_intdigest

from _daskdedup.keys.rows import run_starts
from daskdedup.config import TextNormConfig
from daskdedup.errors import OptionError
from daskdedup.methods.core.by_key import ByKey
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.indexed import Indexed
from daskdedup.methods.core.method import Input, preset_option
from daskdedup.methods.core.normalizing import AS_DATATROVE, DEFAULT_STEPS, Normalizing
from daskdedup.methods.core.outcome import Outcome
from daskdedup.methods.core.stages import Blocks, Stages, Stream
from daskdedup.methods.core.survivors import KeepsOne, Members
from daskdedup.methods.core.usage import Usage
from daskdedup.options import flatten, names_of, option
from daskdedup.text.normalize import fingerprint

NORMALIZATION = names_of(TextNormConfig) | names_of(Normalizing)
EMPTY = np.array(divmod(xxh3_128_intdigest(b""), 2**64), np.uint64)  # the key of an empty text
PRESETS = {"datatrove": {"match_empty": True, **AS_DATATROVE}}


@dataclass(frozen=True, kw_only=True)
class Exact(ByKey):
    """Remove identical documents.

    The first copy stays. `mark` adds `exact_keep`, `exact_cluster_id` and `exact_cluster_size`.
    """

    name: ClassVar = "exact"
    purpose: ClassVar = "identical documents"
    presets: ClassVar = PRESETS
    ignored_roles: ClassVar = ()
    supports: ClassVar = "group_by", "keep", "against", "index"
    reads: ClassVar = Input.FIELDS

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
    config: TextNormConfig = DEFAULT_STEPS
    normalizing: Normalizing = Normalizing()

    @classmethod
    def given(cls, config: Any) -> dict[str, Any]:
        values = super().given(config)
        normalize = values.pop("normalize", None)
        if isinstance(normalize, bool | np.bool_):
            return values | {"normalize": bool(normalize)}
        if normalize is not None:
            steps = normalize if isinstance(normalize, Mapping) else {"config": normalize}
            return flatten(cls, steps) | values | {"normalize": True}
        is_object = not (config is None or isinstance(config, Mapping))
        return values | {"normalize": True} if is_object else values

    @classmethod
    def derive(cls, values: dict[str, Any], named: Collection[str], usage: Usage) -> dict[str, Any]:
        if NORMALIZATION.intersection(named) and not values.setdefault("normalize", True):
            name = min(NORMALIZATION.intersection(named))
            raise OptionError(f"{name} needs normalize, which is off. Leave one of them out.")
        return Normalizing.derive(values)

    def key_settings(self) -> dict[str, Any]:
        unused = frozenset() if self.normalize else NORMALIZATION
        return {name: value for name, value in super().key_settings().items() if name not in unused}

    def fingerprint(self) -> dict[str, str]:
        return fingerprint() if self.normalize else {}

    def settings(self) -> dict[str, Any]:
        settings = {k: v for k, v in super().settings().items() if k not in NORMALIZATION}
        steps = asdict(self.config) | asdict(self.normalizing)
        return settings | {"normalize": self.normalize and steps}

    @property
    def marks(self) -> dict[str, pa.DataType]:
        return KeepsOne(self.usage).marks

    @property
    def indexed(self) -> Indexed:
        return Indexed(layout=self.layout, file=f"{{name}}.{self.name}.index")

    def plan(self, stages: Stages) -> Stream:
        verdicts, ids = super().plan(stages), Members._fields.index("cluster_id")
        return stages.renumber(verdicts, ids) if self.usage.marked else verdicts

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        digests = np.concatenate(documents.unlabelled.map(self._digest, threads))
        return documents.key_rows(digests).compress(documents.present, axis=0)[np.newaxis]

    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        """Return verdicts, as `Members`, that make a cluster of the documents with one key.

        A cluster's id is the number of its first document, so tasks need not agree on ids.
        """
        firsts = run_starts(keys, self.key_words)
        wanted = (
            np.zeros_like(firsts) if self.usage.references_only else ~(firsts & np.roll(firsts, -1))
        )
        if known is not None:
            wanted |= known != 0
        if not self.match_empty:
            wanted &= (keys[:, 0] != EMPTY[0]) | (keys[:, 1] != EMPTY[1])
        keys, starts = keys[wanted], np.flatnonzero(firsts[wanted])
        documents, sizes = keys[:, self.key_words], np.diff(starts, append=len(keys))
        survivors = first = documents[starts].repeat(sizes)
        if self.usage.ranked:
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

    def find_frequent(self, keys: Blocks, known: Rows | None) -> Iterator[Rows]:
        old = 0 if known is None else int(known[0])
        empty = (next(iter(keys))[0, : len(EMPTY)] == EMPTY).all()
        if (self.usage.references_only and not old) or (empty and not self.match_empty):
            return
        survivor = first = int(next(iter(keys))[0, self.key_words])
        if self.usage.ranked:
            bests = (block[block[:, -1].argmin(), [-1, self.key_words]].tolist() for block in keys)
            _, survivor = min(bests)
        shared = np.array([old or survivor, first, sum(map(len, keys)) + bool(old)], np.uint64)
        for block in keys:
            yield np.column_stack([block[:, self.key_words], np.tile(shared, (len(block), 1))])

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        outcome = KeepsOne(self.usage, cluster_labels=self._labels).apply(documents, verdicts)
        assert outcome.matches
        ones = np.ones(len(outcome.matches.rows))
        return replace(outcome, matches=outcome.matches._replace(similarities=ones))

    def _labels(self, documents: Documents) -> Rows:
        labels: Rows = documents.key_rows(self._digest(documents))[:, :-1].sum(axis=1)
        return labels

    def _digest(self, documents: Documents) -> Rows:
        if not self.normalize:
            return documents.digests()
        return documents.digests(self.normalizing.normalizer(self.config).apply)
