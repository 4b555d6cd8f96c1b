"""The card of an output, with which `load_dataset` opens it as it did the input.

It is the input's card, but names the new files, lists the new columns, and has no counts.
"""

import glob
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import yaml

from daskdedup.files.read.cards import FRONT_MATTER, Card, declarations_of

COUNTS = "splits", "download_size", "dataset_size", "size_in_bytes", "download_checksums"
# The keys of a configuration that are no options for the reader of one format, as `sep` is.
GENERAL = "config_name", "data_files", "data_dir", "default", "description", "version", "features"
DTYPES = {pa.float64(): "float64", pa.float32(): "float32"} | {
    type: str(type)
    for type in (pa.bool_(), pa.int32(), pa.int64(), pa.uint64(), pa.string(), pa.large_string())
}
NUMBER = re.compile(r"\d{5}[^/]*$")  # that tells the parts or the shards of a file apart

Entry = dict[str, Any]


class DataFile(NamedTuple):
    """A file of the output, below the card's folder."""

    path: str  # relative to that folder
    places: Sequence[tuple[str, str]]  # each configuration that it is in, with its split there
    schema: pa.Schema  # of records that keep their bytes, only the fields that the job parsed
    converted: bool  # to another format
    typed: bool  # whether its values have their own types, and are not all strings


@dataclass(frozen=True)
class CardUpdate:
    card: Card
    files: Sequence[DataFile]
    rename: Mapping[str, str]
    selected: bool  # whether the files have only the columns of their `schema`

    def content(self) -> bytes:
        """The new card. Its text, and the entries of its metadata that still hold, keep theirs."""
        old, new = self.card.metadata, dict[str, Any](size_categories=None)
        by_configuration = defaultdict(list)
        for file in self.files:
            for name in {name for name, _ in file.places}:
                by_configuration[name].append(file)
        if self.card.declarations:
            # `datasets` fails on a configuration or a split without files, so those are left out.
            described = (each for each in old["configs"] if isinstance(each, dict))
            new["configs"] = [
                self._configuration(each, files)
                for each in described
                if (files := by_configuration.get(str(each["config_name"])))
            ]
        if isinstance(infos := old.get("dataset_info"), dict | list):
            updated = []
            for info in [infos] if isinstance(infos, dict) else infos:
                if isinstance(info, dict):
                    own = by_configuration[str(info.get("config_name", "default"))]
                    updated.append(self._info(info, own if "configs" in new else self.files))
            updated = list(filter(None, updated))
            new["dataset_info"] = updated[0] if updated and isinstance(infos, dict) else updated
        changes = {key: value for key, value in new.items() if value != old.get(key)}
        return _with_entries(self.card.text, changes).encode(errors="surrogateescape")

    def _configuration(self, old: Entry, files: Sequence[DataFile]) -> Entry:
        converted = any(each.converted for each in files)
        new = {key: value for key, value in old.items() if key in GENERAL or not converted}
        by_split = defaultdict(set)
        for file in files:
            for name, split in file.places:
                if name == str(old["config_name"]):
                    by_split[split].add(file.path)
        if not self._still_declares(old, by_split):
            order = [each.split for each in declarations_of(old) if each.split in by_split]
            paths = sorted(each.path for each in self.files)
            new.pop("data_dir", None)
            new["data_files"] = [
                {"split": split, "path": _patterns(by_split[split], paths)}
                for split in dict.fromkeys([*filter(None, order), *by_split])
            ]
        return self._with_features(new, files)

    def _still_declares(self, configuration: Entry, by_split: Mapping[str, set[str]]) -> bool:
        """Whether each of its patterns finds files, and they find just those of each split."""
        found: dict[str | None, set[str]] = defaultdict(set)
        for _, split, pattern in declarations_of(configuration):
            if not (matches := {each.path for each in self.files if pattern.match(each.path)}):
                return False
            found[split] |= matches
        return found == ({None: set().union(*by_split.values())} if None in found else by_split)

    def _info(self, old: Entry, files: Sequence[DataFile]) -> Entry:
        """An entry of `dataset_info` without its counts, or an empty one if it has no `files`."""
        new = {key: value for key, value in old.items() if key not in COUNTS}
        return self._with_features(new, files) if files else {}

    def _with_features(self, entry: Entry, files: Sequence[DataFile]) -> Entry:
        """The entry with the features of `files`, or without any if `datasets` must infer them."""
        if "features" in entry and (features := self._features(entry["features"], files)):
            return entry | {"features": features}
        return {key: value for key, value in entry.items() if key != "features"}

    def _features(self, old: Any, files: Sequence[DataFile]) -> list[Entry] | None:
        listed = isinstance(old, list) and all(isinstance(e, dict) and "name" in e for e in old)
        if not listed or any(each.converted and not each.typed for each in files):
            return None
        written = {field.name: field.type for each in files for field in each.schema}
        named = {self.rename.get(each["name"], each["name"]): each for each in old}
        features = [
            each | {"name": name}
            for name, each in named.items()
            if name in written or not self.selected
        ]
        added = {name: DTYPES.get(type) for name, type in written.items() if name not in named}
        if None in added.values():
            return None
        return [*features, *({"name": name, "dtype": dtype} for name, dtype in added.items())]


def _patterns(own: set[str], every: Sequence[str]) -> list[str]:
    """Few globs that find just the paths `own` among `every`, which is sorted."""
    by_start = defaultdict(list)
    for path in sorted(own):
        by_start[NUMBER.sub("", path)].append(path)
    patterns: list[str] = []
    for start, paths in by_start.items():
        alike = bisect_left(every, start + "\U0010ffff") - bisect_left(every, start)
        exact = len(paths) > 1 and alike == len(paths)
        patterns += [glob.escape(start) + "*"] if exact else map(glob.escape, paths)
    return patterns


def _with_entries(text: str, entries: Mapping[str, Any]) -> str:
    """The card's `text` with new values for some keys of its metadata. An empty one is removed."""
    found = FRONT_MATTER.match(text)
    assert found
    front, end = found[1], len(found[1])
    for key, _ in reversed(yaml.compose(front, yaml.SafeLoader).value):
        start = key.start_mark.index
        if key.value in entries:
            value = {key.value: entries[key.value]}
            new = yaml.safe_dump(value, sort_keys=False, allow_unicode=True)
            front = front[:start] + new * bool(entries[key.value]) + front[end:]
        end = start
    return text[: found.start(1)] + front.rstrip("\r\n") + text[found.end(1) :]
