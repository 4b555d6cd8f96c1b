"""Removes identical documents. A document's key is the XXH3-128 hash of its text."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from daskdedup.config import TextNormConfig
from daskdedup.errors import OptionError
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.equal_keys import EqualKeys
from daskdedup.methods.core.indexed import Indexed
from daskdedup.methods.core.method import Input, Method, preset_option
from daskdedup.methods.core.normalizing import AS_DATATROVE, DEFAULT_STEPS, Normalizing
from daskdedup.methods.core.outcome import Outcome
from daskdedup.methods.core.stages import Stages, Stream
from daskdedup.methods.core.usage import Usage
from daskdedup.options import flatten, names_of, option
from daskdedup.text.normalize import fingerprint

NORMALIZATION = names_of(TextNormConfig) | names_of(Normalizing)
PRESETS = {"datatrove": {"match_empty": True, **AS_DATATROVE}}


@dataclass(frozen=True, kw_only=True)
class Exact(Method):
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
        common=True,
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
    def algorithm(self) -> EqualKeys:
        return EqualKeys(self.usage, self._digest, self.match_empty)

    @property
    def marks(self) -> dict[str, pa.DataType]:
        return self.algorithm.clusters.marks

    @property
    def indexed(self) -> Indexed:
        return self.algorithm.indexed(self.name)

    def plan(self, stages: Stages) -> Stream:
        return self.algorithm.plan(stages)

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        return self.algorithm.apply(documents, verdicts)

    def _digest(self, documents: Documents) -> Rows:
        if not self.normalize:
            return documents.digests()
        return documents.digests(self.normalizing.normalizer(self.config).apply)
