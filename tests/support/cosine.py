"""A method on vectors, from outside the package. docs/architecture.md shows the same one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from daskdedup import methods
from daskdedup.methods import Input, KeepsOne, KeyLayout, Method, Verification, option

BUCKETS, PLANES = 16, 12


@methods.register
@dataclass(frozen=True, kw_only=True)
class Cosine(Method):
    """Remove rows whose vector points nearly as that of a kept row does."""

    name = "cosine"
    purpose = "rows with similar vectors"
    reads = Input.VECTOR
    supports = "keep", "against"

    threshold: float = option(0.99, "The least cosine for a removal.", above=0, most=1)

    @property
    def marks(self):
        return KeepsOne(self.usage, verified=True).marks

    def plan(self, stages):
        layout = KeyLayout(hash_columns=1, buckets=BUCKETS)
        verification = Verification(
            usage=self.usage,
            layout=layout,
            threshold=self.threshold,
            features=unit_vectors,
            similarities=cosines,
        )
        return verification.plan(stages, stages.sign(sides_of_planes, layout))

    def apply(self, documents, verdicts, threads=1):
        return KeepsOne(self.usage, verified=True).apply(documents, verdicts)


def sides_of_planes(documents, threads):
    documents = documents[np.flatnonzero(documents.vectors.any(axis=1))]
    planes = np.random.default_rng(0).normal(size=(BUCKETS, documents.vectors.shape[1], PLANES))
    hashes = (documents.vectors @ planes > 0) @ 2 ** np.arange(PLANES, dtype=np.uint64)
    return np.stack([documents.key_rows(each) for each in hashes])


def unit_vectors(documents, threads):
    units = documents.vectors / np.linalg.norm(documents.vectors, axis=1, keepdims=True)
    return pa.array(list(units), pa.list_(pa.float32()))


def cosines(first, second):
    return np.einsum("ij,ij->i", np.stack(first.to_numpy()), np.stack(second.to_numpy()))
