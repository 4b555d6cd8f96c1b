"""The options of a step, which are about columns and other corpora and not about an algorithm.

This file does not import Dask, because the help of the commands is made from it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

from daskdedup.errors import OptionError
from daskdedup.inputs.arguments import names_files
from daskdedup.inputs.benchmark_sources import BenchmarkSource, named_by_stems
from daskdedup.options import Options, option, paths_of

_column = partial(option, metavar="COLUMN", section="Input")
_chats = partial(option, feature="chats", section="Input")
_against = partial(option, feature="against", section="Other corpora")
_index = partial(option, feature="index", section="Other corpora")


@dataclass(frozen=True, kw_only=True)
class StepOptions(Options):
    """The options of a step that are not its method's: columns, `keep`, `mark` and other corpora.

    An option with a `feature` exists only for the methods that support that feature.
    """

    column: str | tuple[str, ...] = _column(
        "text",
        "The text column, or a dotted path to it. A method that removes whole rows takes several, "
        "each with a string, a list of strings or a list of chat messages. For exact and minhash "
        "they may be of any type.",
        repeats=True,
        common=True,
    )
    vector_column: str | None = _column(
        None,
        "A column of vectors, as lists of numbers, to compare in place of the text.",
        feature="vectors",
        common=True,
    )
    roles: tuple[str, ...] = _chats(
        (),
        "The roles that count in a chat. By default exact and decontaminate take all, and minhash "
        "and semantic all but system.",
        metavar="ROLE",
    )
    ignore_field: tuple[str, ...] = _chats(
        (),
        "A field of chat messages that does not count, as ids, times and weights never do.",
        metavar="FIELD",
    )
    parts: bool = option(
        True,
        "Two rows match only if each column does, and each side of a chat. If not, minhash takes a "
        "row for one text, and exact tells a null from an empty string.",
        feature="parts",
        section="Input",
    )
    id_column: str | None = _column(None, "The column by which a row's match is named.")
    group_by: str | None = _column(
        None, "Compare only within each value of this column.", feature="group_by"
    )
    language_column: str | None = _column(
        None,
        "The column that has each row's own language code.",
        feature="language_column",
        section="Language",
    )
    mark: bool = option(
        False, "Keep every row and text, and add columns that say what would go.", section="Output"
    )
    keep: str | None = option(
        None,
        "Which copy stays: first, longest, max:COLUMN or min:COLUMN.",
        metavar="RULE",
        feature="keep",
        common=True,
    )
    benchmarks: Mapping[str, Any] | None = option(
        None,
        "A benchmark's files, and the column of its items, or several with commas and the question "
        "first. Repeat it for each. In Python: {name: (path or frame, column)}, {name: list of "
        "strings}, or {name: dict} with path, column and its own options for reading.",
        flag="benchmark",
        metavar="PATH COLUMN",
        parse=named_by_stems,
        feature="benchmarks",
        common=True,
    )
    against: Any = _against(
        None,
        "Also remove what matches this corpus, which is never changed or written. Repeat it "
        "for each path. In Python it may be a list of paths, a frame, or a dict with path and its "
        "own options for reading.",
        metavar="PATH",
        repeats=True,
        common=True,
    )
    against_column: str | tuple[str, ...] | None = _against(
        None, "That corpus's text column, if it has another name.", metavar="COLUMN", repeats=True
    )
    against_only: bool = _against(False, "Remove only what matches that corpus.")
    expect_overlap: bool = _against(
        False, "Go on although another corpus or an index matches over 90% of the documents."
    )
    index: tuple[str | PathLike[str], ...] = _index(
        (),
        "Also remove what an index holds. It may be a folder of indexes or a glob, and may repeat.",
        metavar="FOLDER",
    )
    index_only: bool = _index(False, "Remove only what an index holds.")
    trust_index: bool = _index(False, "Accept an index of datatrove's, whose settings are unknown.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.columns or len(set(self.columns)) < len(self.columns):
            raise OptionError(f"column must name each column once, not {self.column!r}.")
        if self.keep not in (None, "first", "longest") and not self.score_column:
            raise OptionError(
                f"keep must be 'first', 'longest', 'max:COLUMN' or 'min:COLUMN', not {self.keep!r}."
            )
        if self.vector_column is not None and (self.roles or self.keep == "longest"):
            unusable = "roles" if self.roles else "keep='longest'"
            raise OptionError(f"{unusable} needs the text, which vector_column takes the place of.")
        for name in ("against_column", "against_only"):
            if getattr(self, name) and self.against is None:
                raise OptionError(f"{name} needs another corpus. Name one with against.")
        if self.index and self.group_by is not None:
            raise OptionError("An index knows no groups. Give either group_by or index.")
        if self.index_only and not self.index:
            raise OptionError("index_only removes only what matches an index. Give one with index.")

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that make a row's text, or else the one with its vector."""
        return _as_tuple(self.column if self.vector_column is None else self.vector_column)

    @property
    def against_columns(self) -> tuple[str, ...]:
        return _as_tuple(self.against_column or self.columns)

    @property
    def score_column(self) -> str | None:
        direction, _, column = (self.keep or "").partition(":")
        return column if direction in ("max", "min") and column else None

    @property
    def named_columns(self) -> list[str]:
        """Every column of the corpus that an option names."""
        others = self.id_column, self.group_by, self.language_column, self.score_column
        return [*self.columns, *(name for name in others if name is not None)]

    @property
    def benchmark_sources(self) -> dict[str, BenchmarkSource]:
        given = (self.benchmarks or {}).items()
        return {str(name): BenchmarkSource.of(name, each) for name, each in given}

    @property
    def paths(self) -> list[Any]:
        """The values that are or may hold paths and URLs."""
        return [*paths_of(self), *self.other_paths]

    @property
    def other_paths(self) -> list[Any]:
        """The values in `against` and `benchmarks` that are paths, or lists of them."""
        benchmarks = [source.data for source in self.benchmark_sources.values() if source.columns]
        given = self.against, *benchmarks
        values = (each.get("path") if isinstance(each, Mapping) else each for each in given)
        return list(filter(names_files, values))


def _as_tuple(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names
