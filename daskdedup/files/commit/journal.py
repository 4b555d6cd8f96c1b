"""The record of a finished job. Once it is stored, the commit can always be completed."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from xxhash import xxh3_128_hexdigest

from daskdedup.files.commit.markers import NOTICE, journal_marker
from daskdedup.files.commit.staging import Staged


class Change(NamedTuple):
    """What the commit does to one folder: the names that it removes, and the files that it adds."""

    old: list[str]
    new: list[Staged]


@dataclass(frozen=True)
class Journal:
    """Stored as three lines: a notice for people, the fields as JSON, and their checksum.

    The first of the `changes` is to the folder in which the journal is stored.
    """

    job: str  # the token of the job, whose later runs may complete the commit
    changes: list[Change]
    result: dict[str, Any]  # as in `Finished`
    texts: dict[str, str]  # as in `Finished`

    def excerpts(self, first: str) -> list[Self]:
        """A journal for each folder but the `first`, with its change and where the whole is.

        An excerpt names no job, so no run completes a commit from it.
        """
        result = {"journal": first, "name": journal_marker(self.encode())}
        return [type(self)("", [change], result, {}) for change in self.changes[1:]]

    def encode(self) -> bytes:
        changes = [(old, [vars(file) for file in new]) for old, new in self.changes]
        fields = json.dumps([self.job, changes, self.result, self.texts]).encode()
        return b"%s%s\n%s\n" % (NOTICE.encode(), fields, xxh3_128_hexdigest(fields).encode())

    @classmethod
    def decode(cls, data: bytes | None) -> Self | None:
        """The journal in `data`, or None if that is missing, cut short or damaged."""
        match (data or b"").split(b"\n"):
            case [_, fields, checksum, b""] if xxh3_128_hexdigest(fields).encode() == checksum:
                job, changes, result, texts = json.loads(fields)
                changes = [Change(old, [Staged(**f) for f in new]) for old, new in changes]
                return cls(job, changes, result, texts)
        return None
