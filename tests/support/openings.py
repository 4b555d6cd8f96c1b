"""A method from outside the package. docs/architecture.md shows the same one."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from daskdedup import methods
from daskdedup.methods import ByKey, Outcome, option, run_starts, xxh128


@methods.register
@dataclass(frozen=True, kw_only=True)
class Openings(ByKey):
    """Remove documents that open as an earlier one does."""

    name = "openings"
    purpose = "documents with the same opening"

    chars: int = option(40, "Characters to compare.", least=1, changes_keys=True)

    def sign(self, documents, threads=1):
        digests = xxh128(pc.utf8_slice_codeunits(documents.texts, 0, self.chars))
        return documents.key_rows(digests)[np.newaxis, documents.present]

    def find(self, keys, known=None):
        firsts, documents = run_starts(keys, self.key_words), keys[:, self.key_words]
        matches = documents[firsts][firsts.cumsum() - 1]
        return np.column_stack([documents, matches])[~firsts]

    def apply(self, documents, verdicts, threads=1):
        keep = np.ones(len(documents), bool)
        keep[documents.judged(verdicts)[0]] = False
        return Outcome(keep)
