"""From the user's inputs to data files, in order, each with its name in the output."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from daskdedup.errors import DataError
from daskdedup.files.commit.markers import is_marker
from daskdedup.files.formats import ASK_FOR_TEXT, FileType, Format, of_documents, titles
from daskdedup.files.hive import FolderColumns, folder_values
from daskdedup.files.read import saved_datasets
from daskdedup.files.read.cards import CARD, Card
from daskdedup.files.read.saved_datasets import Description
from daskdedup.files.read.splits import Split, split_of
from daskdedup.files.read.table_formats import TableSearch
from daskdedup.files.storage import hub, remote
from daskdedup.files.storage.access import is_denied
from daskdedup.files.storage.file import File
from daskdedup.files.storage.location import (
    REQUESTS,
    Location,
    concurrently,
    explained,
    one_per_folder,
)
from daskdedup.files.storage.urls import escaped
from daskdedup.files.storage.versions import Version

# What datasets come with. In a folder, these are skipped.
COMPANION = re.compile(
    r"(readme|licen[cs]e|notice|citation|changelog)([-_]\w+)?(\.(txt|rst|cff|html|pdf))?"
    r"|(dataset_infos?|dataset_dict|state|croissant)\.json"
    r"|(md5|sha\d+)sums(\.txt)?|checksums?(\.txt)?|thumbs\.db|desktop\.ini"
    r"|.*\.(md|crc|md5|sha\d+|py|sh|ipynb|ya?ml|toml|log|lock|png|jpe?g|svg)",
    re.IGNORECASE,
)

MAX_LABELS = 50  # inputs that a summary tells apart


@dataclass(frozen=True)
class Listing:
    files: dict[str, File]  # by relative path in the output
    skipped: tuple[str, ...]
    sources: tuple[Location, ...]
    inputs: list[str]  # of each file
    documents: list[Format | None]  # of each file, if it was asked for as one document
    descriptions: dict[str, Description]  # of saved datasets, by relative path in the output
    folders: list[FolderColumns]  # of each file: the key=value folders in its relative path
    splits: list[Split | None]  # of each file


@dataclass(frozen=True)
class InputFiles:
    """What one input holds."""

    root: Location  # the folder that the output mirrors
    files: list[File]
    skipped: list[Location]
    sources: list[Location]
    documents: Format | None = None
    descriptions: dict[Location, Description] = field(default_factory=dict)
    partition_values: Mapping[Location, FolderColumns] = field(default_factory=dict)  # from a log
    cards: dict[tuple[str, ...], Card] = field(default_factory=dict)  # by folder, below `root`


def list_files(inputs: Sequence[Location], format: Format | None = None) -> Listing:
    """List by the order of the inputs, then by path in plain string order, as datatrove does."""
    if not inputs:
        raise DataError("There is no input. Name a file, a folder, a glob or a URL.")
    inputs = _told_apart(inputs)
    # One after another, the Hub's inputs share its answers, and so spare its rate limit.
    threads = 1 if any(map(hub.on_hub, inputs)) else REQUESTS
    with _forgetful(inputs):
        found = concurrently(
            InputSearch(format if format and format.one_document else None).find, inputs, threads
        )
    if not any(each.files for each in found):
        raise DataError(f"{inputs[0]} is empty. Check the path.")
    _refuse_repeats(found)
    # Names start below the deepest folder that holds every input, so they cannot collide.
    shared = len(Path(os.path.commonpath(["/".join(each.root.parts) for each in found])).parts)
    files: dict[str, File] = {}
    descriptions, folders, splits = {}, [], []
    for each in found:
        cards = {(*each.root.parts, *folder): card for folder, card in each.cards.items()}
        for file in each.files:
            name = _name(file.location, shared, each.documents)
            if files.setdefault(name, file) is not file:
                raise DataError(
                    f"{files[name]} and {file} would share the name {escaped(name)}. Rename one."
                )
            folders.append(_folders(file, name, each.partition_values.get(file.location, {})))
            splits.append(split_of(name, file.location.parts, cards))
        for path, description in each.descriptions.items():
            descriptions[_name(path, shared, None)] = description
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
    )


def _listing(source: Location) -> AbstractContextManager[None]:
    return explained(DataError, f"Cannot list {source}", "Check the path and your access to it.")


def _told_apart(inputs: Sequence[Location]) -> list[Location]:
    """Number the inputs that look alike and are not, such as URLs that differ in their query."""
    identities = defaultdict(set)
    for source in inputs:
        with _listing(source):
            identities[str(source)].add(source.identity)
    return [
        replace(source, input_number=number) if len(identities[str(source)]) > 1 else source
        for number, source in enumerate(inputs, 1)
    ]


def _name(file: Location, shared: int, documents: Format | None) -> str:
    """A file's relative path in the output, which leaves out the `shared` first parts of its own.

    No part is hidden, since readers would pass over it.
    """
    hides = is_dotted if documents else is_hidden
    parts = [f"input-{file.input_number}"] * bool(file.input_number) + file.parts[shared:]
    return "/".join(part.lstrip("._") or "-" if hides(part) else part for part in parts)


def _folders(file: File, name: str, logged: FolderColumns) -> FolderColumns:
    """The columns in the folders of `name`, with the types and values that a table has `logged`."""
    folders = folder_values(name)
    for key, value in folders.items():
        if escaped(pair := f"{key}={value.text}") != pair:
            raise DataError(
                f"{file} lies in the folder {escaped(pair)}, which would become a column, but its "
                "name is not UTF-8. Rename the folder."
            )
    return {key: logged.get(key, value) for key, value in folders.items()}


def _labels(inputs: Sequence[Location], found: Sequence[InputFiles]) -> list[str]:
    """Where a shell has made many inputs of a glob, their folders stand for them."""
    labels = list(map(str, inputs if len(inputs) <= MAX_LABELS else (each.root for each in found)))
    if len(set(labels)) > MAX_LABELS:
        labels = [""] * len(labels)
    return [label for label, each in zip(labels, found, strict=True) for _ in each.files]


@contextmanager
def _forgetful(inputs: Sequence[Location]) -> Iterator[None]:
    """Trust no earlier listing, and keep none: the Hub's would be pickled with every task."""
    systems = {source.fs for source in inputs}
    for fs in systems:
        fs.invalidate_cache()
    yield
    for fs in systems:
        fs.invalidate_cache()


class InputSearch:
    def __init__(self, documents: Format | None) -> None:
        self._documents = documents
        self._tables = TableSearch()
        self._snapshot = cache(hub.Snapshot.of)

    def find(self, source: Location) -> InputFiles:
        find = self._on_hub if hub.on_hub(source) else self._find
        with _listing(source):
            return remote.retried(partial(find, source))

    def _on_hub(self, source: Location) -> InputFiles:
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
            if _is_pattern(source) and (missing or is_denied(error)):
                root, pattern = _split_pattern(source)
            elif missing:
                raise DataError(f"{source} does not exist. Check the path.") from None
            else:
                raise
        else:
            if info["type"] != "directory" and not _stands_for_folder(source, info):
                return self._named(File.of(source, info))
        links: list[Location] = []
        documents = self._documents or of_documents(pattern)
        hides = is_dotted if documents else is_hidden
        listed = _local(root, pattern, links, hides) if source.local else _remote(root, pattern)
        every = sorted(listed, key=lambda file: file.location.path)
        _refuse_unfinished(every)
        depth = len(root.parts)
        shown = [file for file in every if not any(map(hides, file.location.parts[depth:]))]
        described, outdated = ({}, set()) if documents else saved_datasets.describe(shown)
        files = [file for file in shown if documents or not _skipped(file)]
        live = self._live(files, None if pattern else root, every)
        files = [file for file in files if file.location in live and file.location not in outdated]
        if not pattern:
            self._tables.refuse_missing(root, [file.location for file in every])
        if not files:
            others = f", only {len(every):,} hidden, deleted or other files" if every else ""
            kinds = documents.title if documents else titles()
            texts = f" {ASK_FOR_TEXT}" if shown and not documents else ""
            raise DataError(f"{source} has no {kinds} files{others}. Check the path.{texts}")
        kept = {file.location for file in files}.union(described)
        skipped = [file.location for file in every if file.location not in kept]
        # A pattern says what lies within the input, but not what holds it.
        matched = one_per_folder(file.location for file in files) if pattern else []
        sources, cards = [source, *links, *matched], {} if documents else _cards(shown, depth)
        return InputFiles(root, files, skipped, sources, documents, described, live, cards)

    def _named(self, file: File) -> InputFiles:
        """What the user names is read or refused, unless it is as empty as `_SUCCESS`."""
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
        """What `TableSearch.live` says of these files. `every` file below `root` has been listed."""
        locations = [file.location for file in files]
        if not files or remote.on_web(locations[0]):  # which may claim any path
            return {location: {} for location in locations}
        # Elsewhere, a listing may pass over a folder that it fails to read, such as a table's log.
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


def _is_pattern(source: Location) -> bool:
    """Neither the query of a URL nor the name of an archive makes a glob."""
    return glob.has_magic(source.path if source.in_archive else str(source))


def _stands_for_folder(source: Location, info: Mapping[str, Any]) -> bool:
    """Hadoop and others put an empty object of a folder's name beside the objects in it."""
    if source.local or remote.on_web(source) or info["size"] != 0:
        return False
    return any(path.startswith(f"{source.path}/") for path in source.fs.find(source.path))


def _split_pattern(source: Location) -> tuple[Location, str]:
    """The folder that a glob starts in, and the glob with that folder's name taken literally."""
    parts = source.path.split("/")
    depth = 0
    while depth < len(parts) - 1 and (
        not glob.has_magic(parts[depth]) or source.fs.isdir("/".join(parts[: depth + 1]))
    ):
        depth += 1
    pattern = "/".join([*map(glob.escape, parts[:depth]), *parts[depth:]])
    return replace(source, path="/".join(parts[:depth]) or source.fs.root_marker), pattern


def _remote(root: Location, pattern: str) -> Iterator[File]:
    fs = root.fs
    found = fs.glob(pattern, detail=True) if pattern else fs.find(root.path, detail=True)
    for path, info in list(found.items()):
        folder = info["type"] == "directory" or info["size"] == 0
        if folder and pattern and "**" not in pattern:
            inside = fs.find(path, detail=True)
            found.update(inside if isinstance(inside, dict) else {})  # adlfs gives a file as a list
    folders = {path.rpartition("/")[0] for path in found}
    for path, info in found.items():
        stand_in = path.endswith("/") or (path in folders and not info["size"])
        if info["type"] == "file" and not stand_in:
            yield File.of(replace(root, path=path), info)


def _refuse_unfinished(files: Sequence[File]) -> None:
    for file in files:
        if is_marker(file.location.name):
            raise DataError(
                f"{file.location.parent} is the output of a run that did not finish. "
                "Run that command again."
            )


def _local(
    root: Location, pattern: str, links: list[Location], hides: Callable[[str], bool]
) -> Iterator[File]:
    """Walk as fsspec does not: through linked folders, and failing at one that is unreadable."""
    pending = glob.glob(pattern, recursive=True, include_hidden=True) if pattern else [root.path]
    seen = set()
    while pending:
        path = Path(pending.pop())
        if path in seen:
            continue
        seen.add(path)
        location = replace(root, path=str(path))
        if path.is_symlink():
            if path.is_dir() and any(map(path.samefile, path.parents)):  # a circle
                continue
            links.append(location.resolve())
        hidden = any(map(hides, path.relative_to(root.path).parts))
        with explained(DataError, f"Cannot read {location}", "Check it, or leave it out."):
            if hidden and not (path.is_dir() and os.access(path, os.R_OK)):
                yield File(location, 0, Version(0))
            elif path.is_dir():
                pending += map(str, path.iterdir())
            else:
                yield File.of(location, location.info())


def _refuse_repeats(found: Sequence[InputFiles]) -> None:
    """Two links to one file within an input are its owner's doing; inputs that overlap are not."""
    seen: set[str] = set()
    for each in found:
        files = {file.location.identity: file for file in each.files}
        for identity, file in files.items():
            if identity in seen:
                raise DataError(f"{file} is in the input twice. Name each file once.")
        seen.update(files)


def is_hidden(part: str) -> bool:
    return part.startswith(".") or (part.startswith("_") and "=" not in part)  # Spark's rule


def is_dotted(part: str) -> bool:
    """What is hidden among documents, where `__init__.py` is not."""
    return part.startswith(".")


def _skipped(file: File) -> bool:
    name = file.location.name
    return COMPANION.fullmatch(name) is not None or not (file.size or FileType.of(name).formats)
