"""Which split of a dataset a file belongs to, by the rules of Hugging Face's `datasets`.

A card decides first. Then come names such as `data/test_sft-00000-of-00004`, then a keyword such as
`test` in the name of a folder, and last a keyword in the name of the file.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from daskdedup.files.hive import folder_values
from daskdedup.files.read.cards import Card

KEYWORDS = {
    "train": "train|training",
    "validation": "validation|valid|dev|val",
    "test": "test|testing|eval|evaluation",
}
SEPARATOR = "[-._ 0-9]"
NUMBERED = re.compile(r"(\w+(?:[-.]\w+)*)-\d{5}-of-\d{5}.*\.")
COUNTED = "-*"  # ends a series whose shards are named as in train-00000-of-00004


@dataclass(frozen=True)
class Split:
    names: tuple[str, ...]  # several if the file is in several splits
    configurations: tuple[str, ...]  # that a card puts the file in
    # The start of the names of the shards for its rows. It shows the split as the file's name did.
    series: str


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
    configurations = tuple(sorted({each.configuration for each in declared}))
    names = tuple(sorted({each.split for each in declared if each.split}))
    by_name, folder = _by_name(name, path), name[: name.rfind("/") + 1]
    if by_name and (not names or names == by_name.names):
        return replace(by_name, configurations=configurations)
    if not declared:
        return None
    if card and len({each.configuration for each in card.declarations}) == 1 and "=" not in folder:
        # The output has no card, and without one `datasets` finds any split only in this folder.
        folder = name.removesuffix(path) + "data/"
    names = names or ("train",)
    return Split(names, configurations, folder + _file_name("_".join(names)) + COUNTED)


def series_of(names: Sequence[str], splits: Sequence[Split | None]) -> list[str]:
    """For each file, the series of shards that its rows go to, which is the start of their names.

    No series mixes two splits or two configurations. Files without a split share a series, unless
    they lie in different key=value folders.
    """
    kinds = {each and (each.names, each.configurations) for each in splits}
    if len(kinds) == 1 and all(each is None or each.names == ("train",) for each in splits):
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


def _by_name(name: str, path: str) -> Split | None:
    """The split that a file's `name` in the output shows. `path` is its path below any card."""
    *folders, file = name.split("/")
    folder, numbered = name.removesuffix(file), NUMBERED.match(file)
    if numbered and f"/{path}".endswith(f"/data/{file}"):
        return Split((numbered[1],), (), folder + numbered[1] + COUNTED)
    if names := _keywords("/".join(folders), f"(?:{SEPARATOR}|/|$)"):
        depth = 1 + max(
            i for i, each in enumerate(folders) if _keywords(each, f"(?:{SEPARATOR}|$)")
        )
        deeper = _partition_folders("/".join([*folders[depth:], file]))
        return Split(names, (), "/".join([*folders[:depth], deeper]))
    if names := _keywords(file, SEPARATOR):
        return Split(names, (), folder + (numbered[1] + COUNTED if numbered else "-".join(names)))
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
