"""The record of a finished job. Once it is stored, the commit can always be completed."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from xxhash import xxh3_128_hexdigest

from daskdedup.files.markers import NOTICE
from daskdedup.files.staging import Staged


class Change(NamedTuple):
    """What the commit does to one folder."""

    old: list[str]
    new: list[Staged]


@dataclass(frozen=True)
class Journal:
    """Stored as three lines: a notice for people, the fields as JSON, and their checksum."""

    job: str
    changes: list[Change]
    result: dict[str, Any]
    texts: dict[str, str]

    def encode(self) -> bytes:
        changes = [(old, [vars(file) for file in new]) for old, new in self.changes]
        fields = json.dumps([self.job, changes, self.result, self.texts]).encode()
        return b"%s%s\n%s\n" % (NOTICE.encode(), fields, xxh3_128_hexdigest(fields).encode())

    @classmethod
    def decode(cls, data: bytes | None, job: str) -> Self | None:
        """The journal, if `data` is a whole one of this job."""
        match (data or b"").split(b"\n"):
            case [_, fields, checksum, b""] if xxh3_128_hexdigest(fields).encode() == checksum:
                owner, changes, result, texts = json.loads(fields)
                if owner == job:
                    changes = [Change(old, [Staged(**f) for f in new]) for old, new in changes]
                    return cls(job, changes, result, texts)
        return None
