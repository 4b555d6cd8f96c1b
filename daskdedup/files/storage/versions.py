"""The version of a stored file: what its store reports that changes whenever its bytes do."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

from fsspec.archive import AbstractArchiveFileSystem

from daskdedup.files.errors import AccessError
from daskdedup.files.storage import remote

if TYPE_CHECKING:
    from daskdedup.files.storage.location import Location

# File systems name a version differently. These agree between a listing and a single look-up.
TAG_KEYS = (
    *("ETag", "etag", "generation", "blob_id", "Content-MD5", "Digest"),
    *("mtime", "last_modified", "Last-Modified"),
)


@dataclass(frozen=True)
class Version:
    """Two versions are equal if their sizes and tags are, so if the store shows no change.

    `changed` and `nonce` are left out of that comparison, but are part of a file's token.
    """

    size: int | None
    tag: str = ""  # an ETag, a date or the like. Empty if the store reports none
    changed: float = field(default=0, compare=False)  # a local file's ctime, which cannot be set
    # Without a tag, a random name keeps each listing of the file apart from every other.
    nonce: str = field(default="", compare=False)

    @classmethod
    def of(cls, location: "Location", info: Mapping[str, Any]) -> Self:
        """The version in fsspec's `info` about a file."""
        tag = str(next((info[key] for key in TAG_KEYS if info.get(key)), "")).strip('"')
        # The date of a file in an archive proves nothing: many archives give all the same date.
        if not tag or isinstance(location.fs, AbstractArchiveFileSystem):
            return cls(info["size"], nonce=uuid4().hex)
        changed = info.get("created", 0) if location.local else 0  # fsspec's name for it
        return cls(info["size"], tag, changed)

    @classmethod
    def current(cls, location: "Location") -> Self:
        """Ask the store for the version of a file, or of the archive that holds it."""
        stored = location.stored()
        return cls.of(stored, remote.retried(location, stored.info))

    def require_current(self, location: "Location") -> None:
        """Raise unless the file still has this version."""
        with suppress(FileNotFoundError):
            if self.current(location) == self:
                return
        raise changed_error(location)


def changed_error(location: "Location") -> AccessError:
    where = ", or this worker does not share its folder" if location.stored().local else ""
    return AccessError(
        f"{location} has changed or gone since it was listed{where}. "
        "Run again on input that stays as it is, in a place that every worker can read."
    )
