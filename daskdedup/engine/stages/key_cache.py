"""Caches the keys of each batch in the work folder, under a hash of everything that decides them.

Unlike the results of tasks, these keys are found again when files are renamed or added, or when
an option changes that acts only after signing.

A file holds the shape of the keys as three uint64, then the keys, then the XXH3-128 of both. If it
is cut short or damaged, the batch is simply signed again.
"""

from dataclasses import dataclass, replace

import numpy as np
from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from daskdedup.errors import OutputError
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import Location
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.stages import OfBatch

CHECKSUM_BYTES = 16


@dataclass(frozen=True)
class KeyCache:
    """The key rows of batches that were signed before, with a file for each in the work folder."""

    folder: Location
    method: str
    token: str  # of the code, the options and the versions that decide the keys

    def sign(
        self, function: OfBatch, column: int, documents: Documents, digests: Rows, threads: int
    ) -> tuple[Rows, bool]:
        """Return the documents' key rows, and whether they came from the cache.

        If they are not cached, `function` makes them. `digests` has the hashes of each document's
        text, group and language, which name the file. `column` is the one in which a key row has
        its document's number.
        """
        name = xxh3_128_hexdigest(self.token.encode() + digests.tobytes())
        location = self.folder / f"{self.method}-{name}.keys"
        keys = _load(location)
        reused = keys is not None
        if keys is None:
            # Documents are stored by their position, since a later run may number them otherwise.
            positions = np.arange(len(documents), dtype=np.uint64)
            keys = function(replace(documents, numbers=positions), threads)
            keys = np.require(keys, requirements="W")
            data = np.array(keys.shape, "<u8").tobytes() + keys.astype("<u8", copy=False).tobytes()
            location.write(data + xxh3_128_digest(data))
        keys[:, :, column] = documents.numbers[keys[:, :, column]]
        return keys, reused


def _load(location: Location) -> Rows | None:
    with explained(OutputError, f"Cannot read {location}"):
        try:
            stored = memoryview(location.read())
        except FileNotFoundError:
            return None
    data, checksum = stored[:-CHECKSUM_BYTES], stored[-CHECKSUM_BYTES:]
    if xxh3_128_digest(data) != checksum:
        return None
    numbers = np.frombuffer(data, "<u8")
    return numbers[3:].reshape(numbers[:3]).astype(np.uint64)
