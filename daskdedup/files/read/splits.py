"""Which split of a dataset a file belongs to, by the rules of Hugging Face's `datasets`.

A card decides first. Then come names such as `data/test_sft-00000-of-00004`, then a keyword such as
`test` in the name of a folder, and last a keyword in the name of the file.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from daskdedup.files.hive import folder_values
from daskdedup.files.read.cards import Card

KEYWORDS = {
    "train": "train|training",
    "validation": "validation|valid|dev|val",
    "test": "test|testing|eval|evaluation",
}
SEPARATOR = "[-._ 0-9]"
NUMBERED = re.compile(r"(\w+(?:[-.]\w+)*)-\d{5}-of-\d{5}.*\.")
SHARD = re.compile(r"(.*?)(?:(?<![^/])part)?-\d{5,}(-of-\d{5,})?(?:\.[^/]*)?", re.DOTALL)
COUNTED = "-*"  # ends a series whose shards are named as in train-00000-of-00004


@dataclass(frozen=True)
class Split:
    names: tuple[str, ...]  # several if the file is in several splits
    # The start of the names of the shards for its rows. It shows the split as the file's name did.
    series: str
    # Each configuration that a card puts the file in, with its split there.
    places: tuple[tuple[str, str], ...] = ()

    @property
    def configurations(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for name, _ in self.places))


def split_of(
    name: str, parts: Sequence[str], cards: Mapping[tuple[str, ...], Card]
) -> Split | None:
    """The split of the file that has this `name` in the output, and these `parts` in its path.

    `cards` has the card of each folder that has one, under the parts of that folder's path.
    """
    depths = (n for n in reversed(range(len(parts))) if tuple(parts[:n]) in cards)
    depth = next(depths, 0) if cards else 0
    card, path = cards.get(tuple(parts[:depth])), "/".join(parts[depth:])
    declared = [each for each in card.declarations if each.pattern.match(path)] if card else []
    by_name = _by_name(name, path)
    if not declared:
        return by_name
    implied = by_name.names if by_name else ("train",)
    places = {(c, each) for c, split, _ in declared for each in ([split] if split else implied)}
    names = tuple(sorted({split for _, split in places}))
    series = name[: name.rfind("/") + 1] + _file_name("_".join(names)) + COUNTED
    if by_name and set(names) == set(by_name.names):
        series = by_name.series
    return Split(names, series, tuple(sorted(places)))


def precedence(split: Split | None) -> int:
    """Test files are judged first, and then validation files, so that a leaked row leaves train."""
    kinds = _keywords("/".join(split.names if split else ()), f"(?:{SEPARATOR}|/|$)")
    return 0 if "test" in kinds else 1 if "validation" in kinds else 2


def labels_of(splits: Sequence[Split | None]) -> list[str]:
    """For each file, the split under which the summary counts it, or "" unless there are several.

    Where there are several configurations, a label has that too, as in "en/train".
    """
    several = len({each.configurations for each in splits if each}) > 1
    labels = [
        "/".join(filter(None, ["+".join(each.configurations) * several, "+".join(each.names)]))
        if each
        else ""
        for each in splits
    ]
    return labels if len(set(labels) - {""}) > 1 else [""] * len(labels)


def series_of(names: Sequence[str], splits: Sequence[Split | None]) -> list[str]:
    """For each file, the series of shards that its rows go to, which is the start of their names.

    No series mixes two splits or two configurations. Files without a split share a series, unless
    they lie in different key=value folders.
    """
    kinds = {each and (each.names, each.configurations) for each in splits}
    if kinds == {(("train",), ())}:
        splits = [None] * len(names)  # `datasets` takes files without a split for "train" anyway
    owners = defaultdict(set)
    for each in filter(None, splits):
        owners[each.series].add((each.names, each.configurations))

    def series(name: str, split: Split | None) -> str:
        if split is None:
            return _partition_folders(name)
        if len(owners[split.series]) == 1:
            return split.series
        folder, slash, stem = split.series.rpartition("/")
        own = _file_name("_".join(split.configurations))
        return f"{folder}{slash}{own}/{stem}"

    return list(map(series, names, splits))


def shard_name(series: str, number: int, count: int) -> str:
    """The relative path, without a suffix, of one of the `count` shards of a series."""
    digits = max(5, len(str(count)))
    if series.endswith(COUNTED):
        return f"{series.removesuffix(COUNTED)}-{number:0{digits}}-of-{count:0{digits}}"
    return f"{series}{'part' if series.endswith('/') or not series else ''}-{number:0{digits}}"


def series_of_shard(name: str) -> str:
    """The series that a shard belongs to, from its relative path with or without a suffix."""
    found = SHARD.fullmatch(name)
    assert found
    return found[1] + COUNTED * bool(found[2])


def _by_name(name: str, path: str) -> Split | None:
    """The split that a file's `name` in the output shows. `path` is its path below any card."""
    *folders, file = name.split("/")
    folder, numbered = name.removesuffix(file), NUMBERED.match(file)
    if numbered and f"/{path}".endswith(f"/data/{file}"):
        return Split((numbered[1],), folder + numbered[1] + COUNTED)
    if names := _keywords("/".join(folders), f"(?:{SEPARATOR}|/|$)"):
        depth = 1 + max(
            i for i, each in enumerate(folders) if _keywords(each, f"(?:{SEPARATOR}|$)")
        )
        deeper = _partition_folders("/".join([*folders[depth:], file]))
        return Split(names, "/".join([*folders[:depth], deeper]))
    if names := _keywords(file, SEPARATOR):
        return Split(names, folder + (numbered[1] + COUNTED if numbered else "-".join(names)))
    return None


def _keywords(text: str, after: str) -> tuple[str, ...]:
    """The splits that have a keyword in `text`, as a word of its own."""
    return tuple(
        split
        for split, words in KEYWORDS.items()
        if re.search(f"(?:^|/|{SEPARATOR})(?:{words}){after}", text)
    )


def _partition_folders(name: str) -> str:
    return "".join(f"{each}/" for each in name.split("/")[:-1] if folder_values(f"{each}/"))


def _file_name(text: str) -> str:
    """A name from a card, made safe as a file's name, so that it cannot lead out of the output."""
    return re.sub(r"[^\w.-]", "_", text).strip("._") or "other"
