"""A step as the user asks for it, before any file is opened."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from daskdedup.dataframe.options import AccessOptions
from daskdedup.dataframe.step_options import StepOptions
from daskdedup.errors import OptionError
from daskdedup.files.read.options import ReadOptions
from daskdedup.methods.core.method import Input, Method
from daskdedup.methods.core.tokenizing import Tokenizing
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.minhash import MinHash
from daskdedup.options import Option, Spec, as_json, build, names_of, options_of, reject_unknown

if TYPE_CHECKING:  # the commands' help is made from this file, and should load quickly
    from daskdedup.stored.archive import StepIndex

# A job takes these options too, and gives each to every step that accepts it and has not set it.
SHARED = [
    *(
        each
        for each in options_of(StepOptions)
        if each.spec.feature in (None, "chats", "parts", "group_by", "language_column", "index")
        or each.name == "expect_overlap"
    ),
    *options_of(Tokenizing),
    *options_of(AccessOptions),
]

URL_COLUMN = Option(
    "column",
    str,
    "url",
    Spec(
        "The column of URLs, or a dotted path to it.",
        metavar="COLUMN",
        section="Input",
        common=True,
    ),
)


def options_for(kind: type[Method]) -> list[Option]:
    """All the options of a method's function: those of a step, its own, and `AccessOptions`."""
    parts = ["parts"] if kind.reads in (Input.PARTS, Input.FIELDS) else []
    chats = ["chats"] if parts or kind.reads is Input.TEXT else []
    features = {None, *kind.supports, *chats, *parts}
    of_step = (each for each in options_of(StepOptions) if each.spec.feature in features)
    if kind.reads is Input.URL:
        of_step = (URL_COLUMN if each.name == "column" else each for each in of_step)
    return [*of_step, *options_of(kind), *options_of(AccessOptions)]


# Those of `compare`: the method's own, and the ones that say what a row's text is.
COMPARE_OPTIONS = [
    each
    for each in options_for(MinHash)
    if each.name in {"column", "roles", "ignore_field", "parts", *names_of(MinHash)}
]


def keywords_for(kind: type[Method]) -> frozenset[str]:
    """Every keyword that a method's function takes: its options, and its config objects."""
    return names_of(kind).union(each.name for each in options_for(kind))


@dataclass(frozen=True)
class StepSpec:
    """A step as the user asked for it: a method and validated options, with no file opened."""

    method: Method
    options: StepOptions
    access: AccessOptions
    given: dict[str, Any]  # the options that the user has named, as keywords
    adopted: dict[str, Any] = field(default_factory=dict)  # those that an index has brought
    indexes: tuple["StepIndex", ...] = ()  # its own part of each index that `index` names
    lacking: tuple[str, ...] = ()  # the indexes among those that have no part for it
    reading: ReadOptions = ReadOptions()  # of the job's input, for `against` and the benchmarks

    @classmethod
    def of(cls, kind: type[Method], config: Any = None, /, **keywords: Any) -> Self:
        """Sort the options of a call among the method, the step and the job, and validate them.

        `kind` is the method's class. `config` is a dict or a config object, and `keywords` override
        it.
        """
        others: dict[str, Any] = {}
        if isinstance(config, Mapping):
            config, others = _split(kind, config)
        own, keywords = _split(kind, keywords)
        others |= keywords
        defaults = {"column": URL_COLUMN.value} if kind.reads is Input.URL else {}
        options = build(StepOptions, defaults | _set(others))
        method = kind.of(config, _usage(options), **own)
        given = _set(kind.given(config) | kind.given(own) | others)
        spec = cls(method, options, build(AccessOptions, others), given)
        spec._validate()
        return spec

    @property
    def cuts(self) -> bool:
        """Whether its method cuts text, as in `Step.cuts`."""
        return "text" in self.method.marks

    @property
    def required_columns(self) -> set[str]:
        """The named columns that every file must have. Some may do without URLs."""
        urls = self.options.columns if self.method.reads is Input.URL else ()
        return set(self.options.named_columns).difference(urls)

    @property
    def added_columns(self) -> set[str]:
        return {f"{self.method.name}_{mark}" for mark in self.method.marks if self.options.mark}

    @property
    def paths(self) -> list[Any]:
        """The values of its options that are or may hold paths and URLs."""
        return [*self.options.paths, self.access.work_dir]

    def settings(self, **shown: Any) -> dict[str, Any]:
        """The step's options as JSON data, for the summary.

        `shown` has stand-ins for `against`, `index` and `benchmarks`, whose own values may be whole
        frames, or URLs with credentials.
        """
        names = [each.name for each in options_for(type(self.method))]
        values = {name: value for name, value in vars(self.options).items() if name in names}
        values |= shown | {"from_index": tuple(self.adopted), "not_in_index": self.lacking}
        return {"method": self.method.name, **as_json(values), **self.method.settings()}

    def _validate(self) -> None:
        name, options = self.method.name, self.options
        one_column = self.cuts or self.method.reads in (Input.URL, Input.VECTOR)
        if one_column and len(options.columns) > 1:
            verb = "edits" if self.cuts else "reads"
            raise OptionError(f"{name} {verb} one column. Run it once for each.")
        same_count = len(options.against_columns) == len(options.columns)
        if self.method.reads is Input.FIELDS and not same_count:
            raise OptionError(
                f"{name} compares rows column by column, so against_column must name as many "
                "columns as column does."
            )
        if "benchmarks" in self.method.supports and not options.benchmark_sources:
            raise OptionError(f"{name} needs a --benchmark PATH COLUMN (benchmarks=).")


def _split(kind: type[Method], given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The method's own options among those `given`, and the others. Raises for an unknown one."""
    reject_unknown(given, keywords_for(kind))
    names = names_of(kind)
    own = {name: value for name, value in given.items() if name in names}
    return own, {name: value for name, value in given.items() if name not in names}


def _set(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _usage(options: StepOptions) -> Usage:
    return Usage(
        grouped=options.group_by is not None,
        labelled=options.language_column is not None,
        survivor_chosen=options.keep is not None,
        ranked=options.keep not in (None, "first"),
        marked=options.mark,
        by_parts=options.parts,
        has_vectors=options.vector_column is not None,
        has_index=bool(options.index),
        references_only=options.against_only or options.index_only,
    )
