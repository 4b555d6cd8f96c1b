"""The card of a Hugging Face dataset: a README.md that starts with metadata in YAML."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from posixpath import join, normpath
from typing import Any, NamedTuple, Self

import yaml
from fsspec.utils import glob_translate

from daskdedup.errors import DataError
from daskdedup.files.storage.file import File

CARD = "README.md"
FRONT_MATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?)\r?\n---[ \t]*(?:\r?\n|$)", re.DOTALL)
MAX_BYTES = 2**24


class Declaration(NamedTuple):
    """A card's statement that the files which match a pattern belong to one configuration."""

    configuration: str
    split: str | None  # None if the card leaves it to the names of the files
    pattern: re.Pattern[str]  # for paths relative to the card's folder


@dataclass(frozen=True)
class Card:
    text: str
    metadata: Mapping[str, Any] = field(compare=False)
    declarations: tuple[Declaration, ...] = field(compare=False)

    @classmethod
    def read(cls, file: File) -> Self | None:
        """The card, or None if this README has no metadata."""
        text = file.fetch(0, MAX_BYTES).decode("utf-8-sig", "surrogateescape")
        if file.size > MAX_BYTES or not (found := FRONT_MATTER.match(text)):
            return None
        loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
        try:
            metadata = yaml.load(found[1], loader)
            # Old cards list only the names of the configurations.
            described = (c for c in metadata.get("configs") or () if not isinstance(c, str))
            return cls(
                text, metadata, tuple(each for c in described for each in declarations_of(c))
            )
        except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
            if not re.search("(?m)^configs:", found[1]):
                return None
            raise DataError(
                f"{file} has `configs` that cannot be read, so the dataset's splits are unknown. "
                "Repair it, or name the data files with a glob."
            ) from None


def declarations_of(config: Mapping[str, Any]) -> Iterator[Declaration]:
    files, folder = config.get("data_files"), config.get("data_dir") or ""
    by_split: Mapping[str | None, Any]
    if files is None:
        by_split = {None: "**"}
    elif isinstance(files, list) and any(isinstance(each, Mapping) for each in files):
        by_split = {each["split"]: each["path"] for each in files}
    else:
        by_split = {"train": files}
    for split, patterns in by_split.items():
        for pattern in patterns if isinstance(patterns, list) else [patterns]:
            compiled = re.compile(glob_translate(normpath(join(folder, pattern))))
            yield Declaration(str(config["config_name"]), split and str(split), compiled)
