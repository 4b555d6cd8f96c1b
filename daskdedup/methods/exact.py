"""Removes identical documents. A key is the XXH3-128 of the text, and its first holder survives."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from _daskdedup.hashing.digests import xxh128
from daskdedup.config import TextNormConfig, resolve
from daskdedup.methods.base import Rows
from daskdedup.methods.clustering import Clustering
from daskdedup.methods.documents import Documents
from daskdedup.text.normalize import fingerprint, simplify


def normalization(normalize: Any) -> TextNormConfig | None:
    """What `normalize=` asks for: False, True, or a TextNormConfig in any spelling."""
    if normalize is None or isinstance(normalize, bool | np.bool_):
        return TextNormConfig() if normalize else None
    return resolve(TextNormConfig, normalize)


@dataclass(frozen=True, kw_only=True)
class Exact(Clustering):
    name: ClassVar[str] = "exact"

    normalize: TextNormConfig | None = None

    @property
    def hash_words(self) -> int:
        return 2

    def describe(self) -> dict[str, Any]:
        return {"normalize": asdict(self.normalize) if self.normalize else False}

    def fingerprint(self) -> dict[str, str]:
        return fingerprint() if self.normalize else {}

    def key_bytes(self, documents: int, text_bytes: int) -> int:
        return documents * 8 * (self.key_words + 1)

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        digests = np.concatenate(documents.unlabelled.map(self._digest, threads))
        groups = [] if documents.groups is None else [documents.groups]
        keys = np.column_stack([digests, *groups, documents.numbers])
        return keys.compress(documents.present, axis=0)[np.newaxis]

    def _digest(self, documents: Documents) -> Rows:
        texts = documents.texts
        return xxh128(simplify(texts, self.normalize) if self.normalize else texts)
