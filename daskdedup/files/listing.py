"""From the user's inputs to data files, in order, each with its name in the output."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from daskdedup.errors import DataError
from daskdedup.files.file import File
from daskdedup.files.formats import Kind, titles
from daskdedup.files.location import Location, concurrently, explained, one_per_folder
from daskdedup.files.staging import MARKER

# What datasets come with, and what cannot be mistaken for their documents.
COMPANION = re.compile(
    r"(readme|licen[cs]e|notice|citation|changelog)([-_]\w+)?(\.(txt|rst|cff|html|pdf))?"
    r"|(dataset_infos?|dataset_dict|state|croissant)\.json"
    r"|(md5|sha\d+)sums(\.txt)?|checksums?(\.txt)?|thumbs\.db|desktop\.ini"
    r"|.*\.(md|crc|md5|sha\d+|py|sh|ipynb|ya?ml|toml|log|lock|png|jpe?g|svg)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Listing:
    files: dict[str, File]  # by relative path in the output
    skipped: tuple[str, ...]
    sources: tuple[Location, ...]


@dataclass(frozen=True)
class _Found:
    """What one input holds."""

    root: Location  # the folder that the output mirrors
    files: list[File]
    skipped: list[File]
    sources: list[Location]


def list_files(inputs: Sequence[Location]) -> Listing:
    """List by the order of the inputs, then by path in plain string order, as datatrove does."""
    if not inputs:
        raise DataError("There is no input. Name a file, a folder, a glob or a URL.")
    found = concurrently(_find, inputs)
    if not any(each.files for each in found):
        raise DataError(f"{inputs[0]} is not a {titles()} file. Check the path.")
    _refuse_repeats(found)
    # Names start below the deepest folder that holds every input, so they cannot collide.
    shared = len(Path(os.path.commonpath(["/".join(_parts(each.root)) for each in found])).parts)
    files: dict[str, File] = {}
    for file in (file for each in found for file in each.files):
        parts = _parts(file.location)[shared:]
        # Readers would pass over a hidden name in the output.
        name = "/".join(part.lstrip("._") or "-" if is_hidden(part) else part for part in parts)
        if files.setdefault(name, file) is not file:
            raise DataError(f"{files[name]} and {file} would share the name {name}. Rename one.")
    sources = tuple(source for each in found for source in each.sources)
    return Listing(files, tuple(str(file) for each in found for file in each.skipped), sources)


def _find(source: Location) -> _Found:
    with explained(DataError, f"Cannot list {source}", "Check the path and your access to it."):
        source.fs.invalidate_cache()
        try:
            info = source.info()
        except FileNotFoundError:
            if not glob.has_magic(source.path):
                raise DataError(f"{source} does not exist. Check the path.") from None
            root = replace(source, path=re.split(r"[*?\[]", source.path)[0]).parent
        else:
            if info["type"] != "directory":
                # A shell's `data/*` names README.md and _SUCCESS too.
                file = File.of(source, info)
                hidden_data = is_hidden(source.name) and Kind.of(source.name).formats
                if _skipped([source.name], file) and not hidden_data:
                    return _Found(source.parent, [], [file], [source])
                return _Found(source.parent, [file], [], [source])
            root = source
        links: list[Location] = []
        every = list(_local(source, root, links) if source.local else _remote(source, root))
    files: list[File] = []
    skipped: list[File] = []
    depth = len(_parts(root))
    for file in sorted(every, key=lambda file: file.location.path):
        if file.location.name.startswith(MARKER):
            raise DataError(
                f"{file.location.parent} is the output of a run that did not finish. "
                "Run that command again."
            )
        (skipped if _skipped(_parts(file.location)[depth:], file) else files).append(file)
    if not files:
        others = f", only {len(every):,} hidden or other files" if every else ""
        raise DataError(f"{source} has no {titles()} files{others}. Check the path.")
    # A pattern says what lies within the input, but not what holds it.
    matched = [] if source == root else one_per_folder(file.location for file in files)
    return _Found(root, files, skipped, [source, *links, *matched])


def _remote(source: Location, root: Location) -> Iterator[File]:
    fs = source.fs
    found = fs.find(root.path, detail=True) if source == root else fs.glob(source.path, detail=True)
    for path, info in list(found.items()):
        if info["type"] == "directory" and "**" not in source.path:
            found.update(fs.find(path, detail=True))
    for path, info in found.items():
        if info["type"] == "file" and not path.endswith("/"):  # a console's stand-in for a folder
            yield File.of(replace(source, path=path), info)


def _local(source: Location, root: Location, links: list[Location]) -> Iterator[File]:
    """Walk as fsspec does not: through linked folders, and failing at one that is unreadable."""
    pending = [source.path]
    if source != root:
        pending = glob.glob(source.path, recursive=True, include_hidden=True)
    seen = set()
    while pending:
        path = Path(pending.pop())
        if path in seen:
            continue
        seen.add(path)
        location = replace(source, path=str(path))
        if path.is_symlink():
            if path.is_dir() and any(map(path.samefile, path.parents)):  # a circle
                continue
            links.append(location.resolve())
        hidden = any(map(is_hidden, path.relative_to(root.path).parts))
        with explained(DataError, f"Cannot read {location}", "Repair it or leave it out."):
            if hidden and not (path.is_dir() and os.access(path, os.R_OK)):
                yield File(location, 0, "")
            elif path.is_dir():
                pending += map(str, path.iterdir())
            else:
                yield File.of(location, location.info())


def _refuse_repeats(found: Sequence[_Found]) -> None:
    """Two links to one file within an input are its owner's doing; inputs that overlap are not."""
    seen: set[Location] = set()
    for each in found:
        files = {file.location.resolve(): file for file in each.files}
        for real, file in files.items():
            if real in seen:
                raise DataError(f"{file} is in the input twice. Name each file once.")
        seen.update(files)


def _parts(location: Location) -> list[str]:
    return [part for part in str(location).replace("://", "/").split("/") if part]


def is_hidden(part: str) -> bool:
    return part.startswith(".") or (part.startswith("_") and "=" not in part)  # Spark's rule


def _skipped(parts: Sequence[str], file: File) -> bool:
    return (
        any(map(is_hidden, parts))
        or COMPANION.fullmatch(parts[-1]) is not None
        or (file.size == 0 and not Kind.of(parts[-1]).formats)
    )
