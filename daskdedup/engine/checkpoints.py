"""`work_dir`: the keys of each batch, stored under a digest of all that decides them.

A file is the shape of the keys as three uint64, the keys, and the XXH3-128 of both. It is a cache:
one that is cut short or damaged is signed again.
"""

from dataclasses import dataclass, replace

import numpy as np
from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from daskdedup.errors import OutputError
from daskdedup.files.location import Location, explained
from daskdedup.methods.documents import Documents, Rows
from daskdedup.methods.plans import Keyed

CHECKSUM_BYTES = 16


@dataclass(frozen=True)
class Checkpoints:
    folder: Location
    settings: str  # a token of the options and the versions that decide the keys

    def keep_out_of(self, data: Location) -> None:
        if data.holds(self.folder):
            raise OutputError(
                f"The work folder {self.folder} lies within {data}. Name one outside."
            )

    def sign(
        self, method: Keyed, documents: Documents, digests: Rows, threads: int
    ) -> tuple[Rows, bool]:
        """The keys of the documents, and whether they were stored already."""
        name = xxh3_128_hexdigest(self.settings.encode() + digests.tobytes())
        location = self.folder / f"{method.name}-{name}.keys"
        keys = _load(location)
        reused = keys is not None
        if keys is None:
            rows = np.arange(len(documents), dtype=np.uint64)  # since the batch may move
            keys = method.sign(replace(documents, numbers=rows), threads)
            keys = np.require(keys, requirements="W")
            data = np.array(keys.shape, "<u8").tobytes() + keys.astype("<u8", copy=False).tobytes()
            location.write(data + xxh3_128_digest(data))
        keys[:, :, method.key_words] = documents.numbers[keys[:, :, method.key_words]]
        return keys, reused


def _load(location: Location) -> Rows | None:
    with explained(OutputError, f"Cannot read {location}"):
        try:
            stored = memoryview(location.fs.cat_file(location.path))
        except FileNotFoundError:
            return None
    data, checksum = stored[:-CHECKSUM_BYTES], stored[-CHECKSUM_BYTES:]
    if xxh3_128_digest(data) != checksum:
        return None
    words = np.frombuffer(data, "<u8")
    return words[3:].reshape(words[:3]).astype(np.uint64)
