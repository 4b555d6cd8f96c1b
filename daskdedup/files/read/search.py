"""Finds the data files of one input, which is a file, a folder, a glob or a URL."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cache, partial, reduce
from operator import truediv
from typing import Any

from daskdedup.errors import DataError
from daskdedup.files.commit.markers import is_marker
from daskdedup.files.concurrency import concurrently
from daskdedup.files.errors import NeedsOptionError, explained
from daskdedup.files.formats import ASK_FOR_TEXT, FileType, Format, of_documents, titles
from daskdedup.files.hive import FolderColumns
from daskdedup.files.read import saved_datasets
from daskdedup.files.read.cards import CARD, Card
from daskdedup.files.read.saved_datasets import Description
from daskdedup.files.read.skipping import is_dotted, is_hidden, is_skipped
from daskdedup.files.read.table_formats import TableSearch
from daskdedup.files.read.walking import (
    is_pattern,
    local_files,
    remote_files,
    split_pattern,
    stands_for_folder,
)
from daskdedup.files.storage import hub, remote
from daskdedup.files.storage.access import is_denied
from daskdedup.files.storage.file import File
from daskdedup.files.storage.location import Location, one_per_folder


@dataclass(frozen=True)
class InputFiles:
    """What one input holds. The fields are as in `Listing`."""

    root: Location  # the folder that the output mirrors
    files: list[File]
    skipped: list[Location]
    sources: list[Location]
    documents: Format | None = None
    descriptions: dict[Location, Description] = field(default_factory=dict)
    partition_values: Mapping[Location, FolderColumns] = field(default_factory=dict)  # of Delta
    cards: dict[tuple[str, ...], Card] = field(default_factory=dict)  # by folder, below `root`


def listing_errors(source: Location) -> AbstractContextManager[None]:
    return explained(DataError, f"Cannot list {source}", "Check the path and your access to it.")


class InputSearch:
    """Finds the data files of each input.

    It caches which folders are Delta tables, and which commit of each Hugging Face repository is
    read. If the user asked for each file to be one document, `documents` is the format to read them
    in. Otherwise it is None.
    """

    def __init__(self, documents: Format | None) -> None:
        self._documents = documents
        self._tables = TableSearch()
        self._snapshot = cache(hub.Snapshot.of)

    def find(self, source: Location) -> InputFiles:
        find = self._on_hub if hub.on_hub(source) else self._find
        with listing_errors(source):
            return remote.retried(source, partial(find, source))

    def _on_hub(self, source: Location) -> InputFiles:
        """Search one commit of the repository, and name the files as the user spelled the input."""
        snapshot = self._snapshot(hub.root_of(source))
        found = self._find(snapshot.pin(source))
        files = [
            replace(
                file, location=snapshot.unpin(file.location), hub_url=snapshot.url(file.location)
            )
            for file in found.files
        ]
        skipped, sources = (
            list(map(snapshot.unpin, each)) for each in (found.skipped, found.sources)
        )
        described = {snapshot.unpin(path): each for path, each in found.descriptions.items()}
        values = {snapshot.unpin(path): each for path, each in found.partition_values.items()}
        root = snapshot.unpin(found.root)
        return InputFiles(
            root, files, skipped, sources, found.documents, described, values, found.cards
        )

    def _find(self, source: Location) -> InputFiles:
        root, pattern = source, ""
        try:
            info = _info(source)
        except Exception as error:
            # Without the right to list a whole bucket, a key that is missing is denied.
            missing = isinstance(error, FileNotFoundError)
            if is_pattern(source) and (missing or is_denied(error)):
                root, pattern = split_pattern(source)
            elif missing:
                raise DataError(f"{source} does not exist. Check the path.") from None
            else:
                raise
        else:
            if info["type"] != "directory" and not stands_for_folder(source, info):
                return self._named(File.of(source, info))
        links: list[Location] = []
        documents = self._documents or of_documents(pattern)
        hides = is_dotted if documents else is_hidden
        listed = (
            local_files(root, pattern, links, hides)
            if source.local
            else remote_files(root, pattern)
        )
        every = sorted(listed, key=lambda file: file.location.path)
        _refuse_unfinished(every)
        depth = len(root.parts)
        shown = [file for file in every if not any(map(hides, file.location.parts[depth:]))]
        described, outdated = ({}, set()) if documents else saved_datasets.describe(shown)
        files = [file for file in shown if documents or not is_skipped(file)]
        live = self._live(files, None if pattern else root, every)
        files = [file for file in files if file.location in live and file.location not in outdated]
        if not pattern:
            self._tables.refuse_missing(root, [file.location for file in every])
        if not files:
            others = f", only {len(every):,} hidden, deleted or other files" if every else ""
            kinds = documents.title if documents else titles()
            message = f"{source} has no {kinds} files{others}. Check the path."
            if shown and not documents:
                raise NeedsOptionError(f"{message} {ASK_FOR_TEXT}")
            raise DataError(message)
        kept = {file.location for file in files}.union(described)
        cards = {} if documents else _cards(shown, depth)
        kept.update(reduce(truediv, [*folder, CARD], root) for folder in cards)
        skipped = [file.location for file in every if file.location not in kept]
        # A glob alone does not tell which folders hold its matches, and no output may be one.
        matched = one_per_folder(file.location for file in files) if pattern else []
        sources = [source, *links, *matched]
        return InputFiles(root, files, skipped, sources, documents, described, live, cards)

    def _named(self, file: File) -> InputFiles:
        """An input that is one file. It is skipped only if it is empty and has no data suffix."""
        source = file.location
        _refuse_unfinished([file])
        if not (file.size or FileType.of(source.name).formats or self._documents):
            return InputFiles(source.parent, [], [source], [source])
        if not (live := self._live([file], None, [])):
            raise DataError(
                f"{file} is not a live file of the Delta table that it lies in, so it may hold "
                "deleted rows. Name the table's folder, and only its live files are read."
            )
        return InputFiles(source.parent, [file], [], [source], self._documents, {}, live)

    def _live(
        self, files: list[File], root: Location | None, every: list[File]
    ) -> Mapping[Location, FolderColumns]:
        """The `files` that no table has removed, with their partition values.

        `every` is all that lies below `root`, if a whole folder was listed.
        """
        locations = [file.location for file in files]
        if not files or remote.on_web(locations[0]):  # a web server may answer for any path
            return {location: {} for location in locations}
        # Only these listings are sure to be complete. Others may skip a table's unreadable log.
        if root and (root.fs.async_impl or hub.on_hub(root)):
            return self._tables.live(locations, root, [file.location for file in every])
        return self._tables.live(locations, None, [])


def _cards(files: Sequence[File], depth: int) -> dict[tuple[str, ...], Card]:
    """The cards among `files`, by the parts of their folders' paths from `depth` on."""
    readmes = [file for file in files if file.location.name == CARD]
    cards = zip(readmes, concurrently(Card.read, readmes), strict=True)
    return {tuple(file.location.parts[depth:-1]): card for file, card in cards if card}


def _info(source: Location) -> dict[str, Any]:
    if source.local and os.path.exists(source.path) and not os.path.exists(source.resolve().path):
        return {"type": "other"}  # /dev/stdin or /dev/fd/63, which lead to a pipe without a name
    return source.info(fresh=False)


def _refuse_unfinished(files: Sequence[File]) -> None:
    for file in files:
        if is_marker(file.location.name):
            raise DataError(
                f"{file.location.parent} is the output of a run that did not finish. "
                "Run that command again."
            )
