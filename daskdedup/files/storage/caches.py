"""The local copies that `simplecache::` or `filecache::` in a URL asks for.

fsspec's own caches find a copy by the file's path alone, so they go on serving the old bytes of a
file that has changed. Here a copy is named after the file's identity and its version.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4
from weakref import WeakValueDictionary

from xxhash import xxh3_128_hexdigest

from daskdedup.files.storage import remote
from daskdedup.files.storage.versions import Version

if TYPE_CHECKING:
    from daskdedup.files.storage.location import Location

_downloads: WeakValueDictionary[str, Any] = WeakValueDictionary()  # a lock for each copy in use
_downloads_lock = Lock()


@dataclass(frozen=True)
class Cache:
    folder: str | None  # None for a temporary one, which each process has for itself
    mode: int  # the permissions of the folder, if it has to be made

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From fsspec's options for a cache. Of several folders, fsspec writes to the last."""
        storage = options.get("cache_storage", "TMP")
        folder = storage[-1] if isinstance(storage, list | tuple) else storage
        mode = options.get("cache_storage_mode") or 0o777
        return cls(None if folder == "TMP" else os.path.abspath(folder), mode)

    def copy(
        self, file: "Location", version: Version, download: Callable[[str], None] | None = None
    ) -> str:
        """The local path of a copy of this version of the file. The copy is made if there is none.

        `download`, if given, is called with a path to write the file there, in place of fsspec.
        """
        key = xxh3_128_hexdigest(ascii((file.identity, version)).encode())
        with _downloads_lock:
            lock = _downloads.setdefault(key, Lock())
            # No later job can use the copy of a file without a version, so that is not kept.
            folder = Path(self.folder if self.folder and version.tag else _temporary().name)
        path = folder / (key + Path(file.name).suffix[:16])  # fsspec tells a tar's codec by it
        with lock:
            if not path.exists():
                folder.mkdir(self.mode, parents=True, exist_ok=True)
                draft = folder / f".{uuid4().hex}.tmp"  # other processes may share the folder
                try:
                    (download or partial(_download, file, version))(str(draft))
                    draft.replace(path)
                finally:
                    draft.unlink(missing_ok=True)
        return str(path)


def _download(file: "Location", version: Version, path: str) -> None:
    remote.retried(file, partial(remote.download, file, path))
    version.require_current(file)


@cache
def _temporary() -> TemporaryDirectory[str]:
    """A folder that is removed when the process ends."""
    return TemporaryDirectory(prefix="daskdedup-cache-", ignore_cleanup_errors=True)
