"""What an index says about itself."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from types import NoneType
from typing import Any, NamedTuple, Self, get_args, get_origin

from xxhash import xxh3_128_hexdigest

from daskdedup.errors import DataError
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import Location

MANIFEST = "manifest.json"
FORMAT = "daskdedup-index"
FORMAT_VERSION = 3


class IndexPart(NamedTuple):
    """The manifest's entry for one file of an index.

    In a file of keys, `first` and `last` are the least and the greatest value of the first column.
    In a file of documents, they are the least and the greatest document number.
    """

    name: str
    bucket: int
    size: int
    first: int = 0
    last: int = 2**64 - 1
    checksum: str | None = None  # its XXH3-128, since version 2


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The content of an index's manifest.json: how the index was made, and its files."""

    format_version: int = FORMAT_VERSION
    method: str
    configuration: dict[str, Any]  # the options that decide the keys
    shorthands: dict[str, Any] | None = None  # those that chose them, such as a preset
    language: str | None  # None if the keys need no tokenizer
    tokenizer: str | None  # many codes share one, and give the same keys
    id_type: str | None = None  # of `id_column`, as Arrow names it
    versions: dict[str, str]
    digest: str
    documents: int
    files: tuple[IndexPart, ...]
    columns: tuple[str, ...] = ()  # those that the step read
    after: tuple[str, ...] = ()  # the digests of the indexes that the step used
    after_paths: tuple[str, ...] = ()  # their folders, relative to the folder of this manifest
    earlier_steps: tuple[str, ...] = ()  # the sub-folders with the indexes of the job's other steps

    @classmethod
    def read(cls, folder: Location) -> Self:
        location = folder / MANIFEST
        with explained(DataError, f"Cannot read {location}"):
            text = location.fs.cat_file(location.path)
        try:
            data = json.loads(text)
            if data["format"] == FORMAT and (written := data["format_version"]) > FORMAT_VERSION:
                raise DataError(
                    f"The index {folder} has format version {written}, and this release reads up "
                    f"to {FORMAT_VERSION}. Upgrade daskdedup."
                )
            return cls._decode(data)
        except DataError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
            raise DataError(
                f"{location} is damaged, or is not the manifest of an index. Check the path."
            ) from None

    @classmethod
    def _decode(cls, data: dict[str, Any]) -> Self:
        checksum = data.pop("checksum", None)
        intact = checksum == (None if data["format_version"] == 1 else _checksum(data))
        if not intact or data.pop("format") != FORMAT:
            raise ValueError
        data["files"] = tuple(IndexPart(**file) for file in data["files"])
        for name in data.keys() & {"columns", "after", "after_paths", "earlier_steps"}:
            data[name] = tuple(map(str, data[name]))
        manifest = cls(**data)
        _require_types(vars(manifest), {each.name: each.type for each in fields(cls)})
        _require_types(manifest.versions, dict.fromkeys(manifest.versions, str))
        for part in manifest.files:
            _require_types(part._asdict(), IndexPart.__annotations__)
            if not (part.bucket >= 0 and 0 <= part.first <= part.last < 2**64):
                raise ValueError
        return manifest

    def encode(self) -> bytes:
        data = {"format": FORMAT, **asdict(self), "files": [part._asdict() for part in self.files]}
        return f"{json.dumps(data | {'checksum': _checksum(data)}, indent=1)}\n".encode()

    @property
    def settings(self) -> dict[str, Any]:
        """The options in `configuration` as a flat dict. Format version 1 stored them nested."""
        return dict(_flatten(self.configuration))


def _checksum(data: Mapping[str, Any]) -> str:
    return xxh3_128_hexdigest(json.dumps(data, sort_keys=True, separators=(",", ":")).encode())


def _require_types(values: Mapping[str, Any], annotations: Mapping[str, Any]) -> None:
    for name, annotation in annotations.items():
        kinds = get_args(annotation) if NoneType in get_args(annotation) else [annotation]
        if type(values[name]) not in [get_origin(kind) or kind for kind in kinds]:
            raise TypeError


def _flatten(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield each option's name and value. A nested dict gives True, and then its own options."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield name, True
            yield from _flatten(value)
        else:
            yield name, value
