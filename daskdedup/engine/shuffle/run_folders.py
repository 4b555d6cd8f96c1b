"""Folders that hold the scratch data of one run, and their removal after that run was killed.

A folder's name says which process it belongs to. A later run removes it only if it can see that
this process has ended, so only for the same user, machine and container, and since the same boot.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

from xxhash import xxh3_64_hexdigest

from daskdedup.files.processes import has_ended, machine_id
from daskdedup.files.storage.location import Location

NAME = re.compile(r"daskdedup-(?P<owner>[0-9a-f]{16})-(?P<pid>[0-9]{1,9})-[0-9a-f]{16}")


def new_name() -> str:
    """A name for a folder that may be removed once this process has ended."""
    return f"daskdedup-{_owner()}-{os.getpid()}-{uuid4().hex[:16]}"


@contextmanager
def run_folder(parent: Location) -> Iterator[Location]:
    """Give the location of a new folder in `parent`, and remove it after the `with` block.

    The folder itself is not created.
    """
    folder = parent / new_name()
    try:
        yield folder
    finally:
        _remove(folder)


def remove_abandoned(parent: Location) -> None:
    """Remove from `parent` the scratch folders of processes that have ended. Never raises."""
    owner = _owner()
    with suppress(Exception):  # each store's client has its own kinds of error
        for name in _names_in(parent):
            found = NAME.fullmatch(name)
            dead = found and found["owner"] == owner and has_ended(int(found["pid"]))
            if dead and not _belongs_to_another_user(parent / name):
                _remove(parent / name)


def _names_in(folder: Location) -> list[str]:
    if folder.local:
        return os.listdir(folder.path)  # fsspec would also look up each file
    folder.fs.invalidate_cache(folder.path)
    return [path.rstrip("/").rpartition("/")[2] for path in folder.fs.ls(folder.path, detail=False)]


def _belongs_to_another_user(folder: Location) -> bool:
    """Whether `folder` is local and another user owns it.

    Anyone can give a folder in /tmp a name like ours, and root could remove it.
    """
    return folder.local and os.lstat(folder.path).st_uid != os.geteuid()


def _remove(folder: Location) -> None:
    if folder.local:
        shutil.rmtree(folder.path, ignore_errors=True)  # which follows no symbolic link
        return
    with suppress(OSError):
        folder.fs.invalidate_cache()
        folder.fs.rm(folder.path, recursive=True)


def _owner() -> str:
    """The same for two processes of one user, if a process id means the same to both."""
    return xxh3_64_hexdigest(f"{machine_id()} {os.geteuid()}".encode())
