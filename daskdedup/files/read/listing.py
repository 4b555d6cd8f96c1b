"""Puts the data files of all inputs in order, and gives each its relative path in the output."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from operator import truediv
from pathlib import Path
from typing import Any, Self

from daskdedup.errors import DataError
from daskdedup.files.concurrency import REQUESTS, concurrently
from daskdedup.files.formats import Format
from daskdedup.files.hive import FolderColumns, folder_values
from daskdedup.files.read.cards import CARD, Card
from daskdedup.files.read.saved_datasets import Description, folder_of, split_names
from daskdedup.files.read.search import InputFiles, InputSearch, listing_errors
from daskdedup.files.read.skipping import is_dotted, is_hidden
from daskdedup.files.read.splits import Split, precedence, split_of
from daskdedup.files.storage import hub
from daskdedup.files.storage.file import File
from daskdedup.files.storage.location import Location
from daskdedup.files.storage.urls import escaped

MAX_LABELS = 50  # inputs that a summary tells apart


@dataclass(frozen=True)
class Listing:
    """The data files of a job. Each list has one entry for each of `files`, in their order."""

    files: dict[str, File]  # by relative path in the output
    skipped: tuple[str, ...]  # as in `Corpus`
    sources: tuple[Location, ...]  # as in `Corpus`
    inputs: list[str]  # the input under which the summary counts the file
    documents: list[Format | None]  # the file's format, if the user asked for one document a file
    descriptions: dict[str, Description]  # of saved datasets, by relative path in the output
    folders: list[FolderColumns]  # the columns of the key=value folders in its relative path
    splits: list[Split | None]
    cards: dict[str, Card]  # by relative path in the output

    def take(self, positions: Sequence[int]) -> Self:
        """The listing of only the files at these `positions`."""
        files, lists = list(self.files.items()), ("inputs", "documents", "folders", "splits")
        taken: Any = {name: [getattr(self, name)[at] for at in positions] for name in lists}
        return replace(self, files=dict(files[at] for at in positions), **taken)


def list_files(
    inputs: Sequence[Location], format: Format | None = None, test_first: bool = False
) -> Listing:
    """List by the order of the inputs, then by path in plain string order, as datatrove does.

    With `test_first`, each input's test split comes before its other files, and then validation.
    """
    if not inputs:
        raise DataError("There is no input. Name a file, a folder, a glob or a URL.")
    inputs = _told_apart(inputs)
    # Inputs on the Hub are listed in turn, so that cached answers spare its rate limit.
    threads = 1 if any(map(hub.on_hub, inputs)) else REQUESTS
    with _forgetful(inputs):
        found = concurrently(
            InputSearch(format if format and format.one_document else None).find, inputs, threads
        )
    if not any(each.files for each in found):
        raise DataError(f"{inputs[0]} is empty. Check the path.")
    if len(found) > 1:
        _refuse_repeats(found)
    # Names start below the deepest folder that holds every input, so they cannot collide.
    shared = len(Path(os.path.commonpath(["/".join(each.root.parts) for each in found])).parts)
    files: dict[str, File] = {}
    descriptions, all_cards, folders, splits = {}, {}, [], []
    for each in found:
        cards = {(*each.root.parts, *folder): card for folder, card in each.cards.items()}
        saved, named = split_names(each.descriptions), []
        for file in each.files:
            name = _name(file.location, shared, each.documents)
            split = split_of(name, file.location.parts, cards)
            if saved and (saved_as := saved.get(file.location.parent)):
                split = Split((saved_as,), folder_of(name))
            named.append((file, name, split))
        if test_first and not each.documents:
            named.sort(key=lambda entry: precedence(entry[2]))
        for file, name, split in named:
            if files.setdefault(name, file) is not file:
                raise DataError(
                    f"{files[name]} and {file} would share the name {escaped(name)}. Rename one."
                )
            folders.append(_folders(file, name, each.partition_values.get(file.location, {})))
            splits.append(split)
        for path, description in each.descriptions.items():
            descriptions[_name(path, shared, None)] = description
        for folder, card in each.cards.items():
            all_cards[_name(reduce(truediv, [*folder, CARD], each.root), shared, None)] = card
    sources = tuple(source for each in found for source in each.sources)
    skipped = [
        (any(map(is_hidden, path.parts[len(each.root.parts) :])), str(path))
        for each in found
        for path in each.skipped
    ]
    return Listing(
        files,
        tuple(path for _, path in sorted(skipped)),
        sources,
        _labels(inputs, found),
        [each.documents for each in found for _ in each.files],
        descriptions,
        folders,
        splits,
        all_cards,
    )


def _told_apart(inputs: Sequence[Location]) -> list[Location]:
    """Number the inputs that look alike and are not, such as URLs that differ in their query."""
    identities = defaultdict(set)
    for source in inputs:
        with listing_errors(source):
            identities[str(source)].add(source.identity)
    return [
        replace(source, input_number=number) if len(identities[str(source)]) > 1 else source
        for number, source in enumerate(inputs, 1)
    ]


def _name(file: Location, shared: int, documents: Format | None) -> str:
    """A file's relative path in the output, which is its own without the first `shared` parts.

    A leading "." or "_" is dropped from each part, since readers would skip the file as hidden.
    """
    hides = is_dotted if documents else is_hidden
    parts = [f"input-{file.input_number}"] * bool(file.input_number) + file.parts[shared:]
    return "/".join(part.lstrip("._") or "-" if hides(part) else part for part in parts)


def _folders(file: File, name: str, logged: FolderColumns) -> FolderColumns:
    """The columns that the folders in `name` give. What a Delta table has `logged` comes first."""
    folders = folder_values(name)
    for key, value in folders.items():
        if escaped(pair := f"{key}={value.text}") != pair:
            raise DataError(
                f"{file} lies in the folder {escaped(pair)}, which would become a column, but its "
                "name is not UTF-8. Rename the folder."
            )
    return {key: logged.get(key, value) for key, value in folders.items()}


def _labels(inputs: Sequence[Location], found: Sequence[InputFiles]) -> list[str]:
    """For each file, the input under which the summary counts it.

    If there are too many inputs, as when a shell has expanded a glob, their folders are used
    instead. If those are too many as well, all labels are empty.
    """
    labels = list(map(str, inputs if len(inputs) <= MAX_LABELS else (each.root for each in found)))
    if len(set(labels)) > MAX_LABELS:
        labels = [""] * len(labels)
    return [label for label, each in zip(labels, found, strict=True) for _ in each.files]


@contextmanager
def _forgetful(inputs: Sequence[Location]) -> Iterator[None]:
    """Drop fsspec's cached listings before the block, as they may be stale, and again after it.

    The Hub's file system would otherwise pickle its listings with every task.
    """
    systems = {source.fs for source in inputs}
    for fs in systems:
        fs.invalidate_cache()
    yield
    for fs in systems:
        fs.invalidate_cache()


def _refuse_repeats(found: Sequence[InputFiles]) -> None:
    """Raise if two inputs have a file in common. One input may hold several links to a file."""
    seen: set[str] = set()
    for each in found:
        files = {file.location.identity: file for file in each.files}
        for identity, file in files.items():
            if identity in seen:
                raise DataError(f"{file} is in the input twice. Name each file once.")
        seen.update(files)
