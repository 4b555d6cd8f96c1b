"""What an index says about itself, and whether a method's keys can be compared with its own."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any, NamedTuple, Self

from daskdedup.errors import DataError
from daskdedup.files.location import Location, explained
from daskdedup.methods.base import Method
from daskdedup.methods.tokenizing import LANGUAGE_OPTIONS, Tokenizing
from daskdedup.text.languages import look_up

MANIFEST = "manifest.json"
FORMAT = "daskdedup-index"
FORMAT_VERSION = 1


class Part(NamedTuple):
    """One file of an index. `first` and `last` bound the first hash of its keys."""

    name: str
    bucket: int
    size: int
    first: int = 0
    last: int = 2**64 - 1


@dataclass(frozen=True)
class Manifest:
    method: str
    configuration: dict[str, Any]
    language: str | None  # None if the keys need no tokenizer
    tokenizer: str | None  # many codes share one, and give the same keys
    versions: dict[str, str]
    digest: str
    documents: int
    files: Sequence[Part]

    @classmethod
    def of(cls, method: Method, digest: str, documents: int, files: Sequence[Part]) -> Self:
        language, tokenizer = _language(method)
        versions = {"daskdedup": version("daskdedup"), **method.fingerprint()}
        return cls(
            method.name, _settings(method), language, tokenizer, versions, digest, documents, files
        )

    @classmethod
    def read(cls, folder: Location) -> Self:
        location = folder / MANIFEST
        with explained(DataError, f"Cannot read {location}"):
            text = location.fs.cat_file(location.path)
        try:
            data = json.loads(text)
            if data.pop("format") != FORMAT:
                raise ValueError
            if (written := data.pop("format_version")) > FORMAT_VERSION:
                raise DataError(
                    f"The index {folder} has format version {written}, and this release reads up "
                    f"to {FORMAT_VERSION}. Upgrade daskdedup."
                )
            return cls(**data | {"files": tuple(Part(**file) for file in data["files"])})
        except DataError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError):
            raise DataError(
                f"{location} is damaged, or is not the manifest of an index. Check the path."
            ) from None

    def encode(self) -> bytes:
        files = [part._asdict() for part in self.files]
        data = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(self), "files": files}
        return f"{json.dumps(data, indent=1)}\n".encode()

    def differences(self, method: Method) -> list[str]:
        """Each reason why `method` would give other keys for the same text."""
        if self.method != method.name:
            return [f"the method {self.method}, not {method.name}"]
        there, here = dict(_flatten(self.configuration)), _settings(method)
        found = [
            f"{name}={there[name]!r}, not {here[name]!r}"
            for name in here
            if name in there and there[name] != here[name]
        ]
        language, tokenizer = _language(method)
        if tokenizer and self.tokenizer and tokenizer != self.tokenizer:
            found.append(f"language={self.language!r}, not {language!r}")
        return found


def _settings(method: Method) -> dict[str, Any]:
    """The options that decide the keys, but for the language, which many spellings give."""
    settings = method.key_settings().items()
    return {name: value for name, value in settings if name not in {*LANGUAGE_OPTIONS, "group_by"}}


def _flatten(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A nested configuration counts as True, besides its own fields."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield name, True
            yield from _flatten(value)
        else:
            yield name, value


def _language(method: Method) -> tuple[str, str] | tuple[None, None]:
    """The language as it was given, and the tokenizer that it leads to."""
    if not (isinstance(method, Tokenizing) and method.signs_with_tokenizer):
        return None, None
    choice = method.tokenizers
    assert choice
    if choice.mixed:
        name = "from a column" + ("" if choice.language is None else f", else {choice.name}")
        return name, name
    if choice.has_object:
        return choice.name, choice.name
    tokenizer, argument, _ = look_up(choice.name, accept_ambiguous=True)
    return choice.name, f"{tokenizer} {argument}".strip()
