"""The base class of all methods: what each one declares, and what the engine asks of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from enum import Enum
from typing import Any, ClassVar, NamedTuple, Self

import pyarrow as pa

from _daskdedup.keys.rows import sort_rows
from daskdedup.methods.core.benchmarks import Benchmark
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.examples import Examples, Picker
from daskdedup.methods.core.indexed import Indexed
from daskdedup.methods.core.outcome import Outcome, Tally
from daskdedup.methods.core.stages import Stages, Stream
from daskdedup.methods.core.tokenizing import Tokenizing
from daskdedup.methods.core.usage import Usage
from daskdedup.options import Options, Spec, as_json, build, flatten, option, options_of
from daskdedup.text.languages.choice import TokenizerChoice

Summary = dict[str, Any]  # JSON data


class Input(Enum):
    """What a method needs of each row. The step finds it in the columns that the user names."""

    TEXT = "text"  # from one or more columns, each with a string, a list of strings or a chat
    PARTS = "parts"  # from columns of any type. What is not text must be compared for equality
    FIELDS = "fields"  # as PARTS, and `against` must have as many columns
    STRING = "string"  # from one column of strings, as a method that edits text needs
    URL = "url"  # from one column of strings, `url` by default, which some files may lack
    VECTOR = "vector"  # from one column of lists of numbers


class Context(NamedTuple):
    """Facts about a finished job, for `Method.summarize` and `Method.annotate` on the client."""

    position: Callable[[int], int]  # from a document's number to its row in the whole input
    benchmarks: Sequence[Benchmark] = ()
    sent: Any = None  # what the plan gave to `Stages.send_to_client`


def preset_option(presets: Mapping[str, Mapping[str, Any]], help: str, **spec: Any) -> Any:
    """Declare the option `preset`, which chooses one of the method's `presets`."""
    return option(None, f"{help} Other options override it.", choices=tuple(presets), **spec)


@dataclass(frozen=True, kw_only=True)
class Method(Options, ABC):
    """An algorithm with its options, which are the fields of the dataclass.

    A method holds no state and is cheap to pickle. Its docstring becomes the help of its function
    and of its command.
    """

    name: ClassVar[str]
    purpose: ClassVar[str]  # what it removes, as a plural phrase
    example: ClassVar[str] = "--report report.html"  # the options in its command's example
    reads: ClassVar[Input] = Input.TEXT
    # The optional features of a step that it can serve: "group_by", "language_column", "keep",
    # "against", "index", "benchmarks", and "vectors" for a column of those in place of the text.
    supports: ClassVar[Collection[str]] = ("group_by",)
    # Named sets of values for its options. The first gives the decisions of another tool.
    presets: ClassVar[Mapping[Any, Mapping[str, Any]]] = {}

    usage: Usage = Usage()

    # Making one from what a user gives

    @classmethod
    def of(cls, config: Any = None, usage: Usage = Usage(), /, **keywords: Any) -> Self:  # noqa: B008
        """Make the method from a user's options, with any preset filled in, and validate it.

        `config` may be a dict or a config object, ours or datatrove's. Keywords override it.
        """
        values = cls.given(config) | cls.given(keywords)
        preset = getattr(build(cls, {"preset": values.get("preset")}), "preset", None)
        values = cls.derive({**cls.presets.get(preset, {}), **values}, values.keys(), usage)
        method = build(cls, values, usage=usage)
        method.validate()
        return method

    @classmethod
    def compatible(cls, config: Any = None, /, **keywords: Any) -> Self:
        """Make the method with its first preset, which decides as datatrove or Data-Juicer does.

        `config` and `keywords` are as in `of`.
        """
        return cls.of(config, preset=next(iter(cls.presets)), **keywords)

    @classmethod
    def given(cls, config: Any) -> dict[str, Any]:
        """The options that a dict or a config object sets, as if they were keywords."""
        plain = config is None or isinstance(config, Mapping)
        return flatten(cls, config if plain else {"config": config})

    @classmethod
    def derive(cls, values: dict[str, Any], named: Collection[str], usage: Usage) -> dict[str, Any]:
        """Return the options in `values`, together with those that they imply.

        `named` are the ones that the user gave. The others came from a preset.
        """
        return values

    def validate(self) -> None:
        """Raise an `OptionError` if some options cannot go together."""

    # What it tells the engine

    @property
    def marks(self) -> dict[str, pa.DataType]:
        """The name and type of each column that `mark` adds, without the prefix of the method.

        A method that edits texts has "text" among them. If there is a "survivor", the engine fills
        it in with the id of each row's match. For a "component" the method gives the numbers of
        documents, and the engine turns them into their rows in the input.
        """
        return {"keep": pa.bool_()}

    @property
    def ignored_roles(self) -> Collection[str]:
        """The roles whose chat messages do not count, unless the user names them."""
        return ("system",)

    @property
    def tokenizers(self) -> TokenizerChoice | None:
        """The choice of a tokenizer for each language, or None if the method uses none."""
        return None

    @property
    def indexed(self) -> Indexed | None:
        """How an index stores its keys, if it supports "index"."""
        return None

    def settings(self) -> dict[str, Any]:
        """The values of the options that are set and have an effect, for the summary."""
        values: dict[str, Any] = {}
        for each in fields(self):
            if isinstance(value := getattr(self, each.name), Options):
                values |= {f.name: getattr(value, f.name) for f in fields(value)}
            elif Spec in each.metadata:
                values[each.name] = value
            if isinstance(value, Tokenizing):
                unused = {"language": None, "ambiguous_codes": None}
                values |= {"language": self.tokenizers.name} if self.tokenizers else unused
        return as_json(values)

    def key_settings(self) -> dict[str, Any]:
        """The values of the options that decide the keys."""
        return {each.name: each.value for each in options_of(self) if each.spec.changes_keys}

    def fingerprint(self) -> dict[str, str]:
        """The versions of the libraries and the Unicode data in this process that affect keys."""
        return {}

    # The algorithm

    @abstractmethod
    def plan(self, stages: Stages) -> Stream:
        """Compose `stages` that lead from the documents to the verdicts, and return the latter.

        A verdict is a row of uint64 that starts with the number of the document that it is about.
        """

    def arrange(self, verdicts: Rows) -> Rows:
        """Put the verdicts of a partition, which arrive in any order, as `apply` wants them."""
        return sort_rows(verdicts)

    def matches(self, verdicts: Rows) -> Rows:
        """The number of each verdict's match. `verdicts` are as `arrange` returned them."""
        return verdicts[:, 1]

    @abstractmethod
    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        """Say what becomes of a batch of documents, given all the verdicts of their partition."""

    # Data for the summary and the report

    def examples(self, picker: Picker, verdicts: Rows, outcome: Outcome) -> Examples:
        """Choose what the report may show of one batch."""
        if outcome.examples:
            return outcome.examples(picker)
        return picker.changes(outcome.text, pieces_cut=outcome.marks.get("removed"))

    def annotate(self, examples: Examples, context: Context) -> Examples:
        """Return the report's final examples with details that are too costly for every batch."""
        return examples

    def summarize(self, tally: Tally, context: Context) -> Summary:
        """The method's own entries in the step's summary, besides the plain counts of `tally`."""
        return {name: tally.histogram(name) for name in tally.histograms}

    def leaked_items(self, tally: Tally, context: Context) -> pa.Table:
        """The rows for the option `leaked_items`, if it supports "benchmarks"."""
        raise NotImplementedError
