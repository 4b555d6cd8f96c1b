"""What every method declares: its options, marks, counts and examples, and how it is applied."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from daskdedup.errors import OptionError
from daskdedup.methods.documents import Documents, Rows
from daskdedup.methods.examples import Example, Examples, Picker, Stretch
from daskdedup.methods.outcome import Matches, Outcome, Tally
from daskdedup.options import (
    Options,
    Spec,
    build,
    flatten,
    option,
    options_of,
)
from daskdedup.text.choice import TokenizerChoice

Summary = dict[str, Any]


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def preset_option(presets: Mapping[str, Mapping[str, Any]], help: str) -> Any:
    return option(None, f"{help} Other options override it.", choices=tuple(presets))


@dataclass(frozen=True, kw_only=True)
class Method(Options, ABC):
    """A method with its options. It holds no state, and is cheap to pickle.

    A method derives from one of `methods.plans`, and its fields are its options. Its docstring is
    the help of its function and of its command. A field `config` holds the reference tool's class.
    """

    name: ClassVar[str]
    purpose: ClassVar[str]  # what it removes, for a heading
    # Values of options, for a field `preset`. The first set gives the reference tool's decisions.
    presets: ClassVar[Mapping[Any, Mapping[str, Any]]] = {}
    ignored_roles: ClassVar[Collection[str]] = ("system",)  # unless `roles` names them
    count_labels: ClassVar[Mapping[str, str]] = {}  # the counts to show, each as a plural phrase

    column: str | tuple[str, ...] = option(
        "text",
        "The text column, or a dotted path to it. A method that removes whole rows takes several, "
        "each with a string, a list of strings or a list of chat messages.",
        metavar="COLUMN",
        repeats=True,
        section="Input",
    )
    roles: tuple[str, ...] = option(
        (),
        "The roles that count in a chat. By default exact takes all, and the other methods all "
        "but system.",
        metavar="ROLE",
        section="Input",
    )
    ignore_field: tuple[str, ...] = option(
        (),
        "A field of chat messages that does not count, as ids, times and weights never do.",
        metavar="FIELD",
        section="Input",
    )
    id_column: str | None = option(
        None, "The column by which a row's match is named.", metavar="COLUMN", section="Input"
    )
    group_by: str | None = option(
        None,
        "Compare only within each value of this column.",
        changes_keys=True,
        metavar="COLUMN",
        section="Input",
    )
    mark: bool = option(
        False, "Keep every row and text, and add columns that say what would go.", section="Output"
    )
    work_dir: str | PathLike[str] | None = option(
        None, "Keep the keys in this folder, to reuse them.", metavar="FOLDER", section="Running"
    )
    storage_options: Mapping[str, Any] | None = option(
        None,
        "For fsspec, such as credentials or anon=true. On the command line, repeat it. A value "
        "may be JSON.",
        flag="storage-option",
        metavar="KEY=VALUE",
        section="Running",
    )

    @classmethod
    def reference(cls, config: Any = None, /, **keywords: Any) -> Self:
        """The method with the decisions of the reference tool."""
        return cls.of(config, preset=cls.reference_preset(), **keywords)

    @classmethod
    def reference_preset(cls) -> str:
        return str(next(iter(cls.presets)))

    @classmethod
    def of(cls, config: Any = None, /, **keywords: Any) -> Self:
        """The method as a user asks for it: `config` is its config class, datatrove's or a dict."""
        values = cls.given(config) | cls.given(keywords)
        preset = getattr(build(cls, {"preset": values.get("preset")}), "preset", None)
        method = build(cls, cls.derive({**cls.presets.get(preset, {}), **values}, values.keys()))
        method.check()
        return method

    @classmethod
    def given(cls, config: Any) -> dict[str, Any]:
        """The options that a dict or a config object sets, as if they were keywords."""
        plain = config is None or isinstance(config, Mapping)
        return flatten(cls, config if plain else {"config": config})

    @classmethod
    def derive(cls, values: dict[str, Any], named: Collection[str]) -> dict[str, Any]:
        """Add the options that follow from `values`. Those not `named` came from a preset."""
        return values

    def check(self) -> None:
        """Refuse options that cannot go together."""
        if not self.columns or len(set(self.columns)) < len(self.columns):
            raise OptionError(f"column must name each column once, not {self.column!r}.")
        if self.edits and len(self.columns) > 1:
            raise OptionError(f"{self.name} edits one column. Run it once for each.")

    # What the engine must provide

    @property
    def tokenizers(self) -> TokenizerChoice | None:
        """None if no language's tokenizer is used."""
        return None

    @property
    def edits(self) -> bool:
        return "text" in self.marks

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that make the text."""
        return (self.column,) if isinstance(self.column, str) else self.column

    @property
    def named_columns(self) -> list[str]:
        """The columns that its options name."""
        return [name for name in (*self.columns, self.id_column, self.group_by) if name is not None]

    @classmethod
    def key_options(cls) -> dict[str, Any]:
        """The options that decide the keys, with their defaults."""
        return {each.name: each.value for each in options_of(cls) if each.spec.changes_keys}

    def key_settings(self) -> dict[str, Any]:
        """The values that those options have here."""
        return {each.name: each.value for each in options_of(self) if each.spec.changes_keys}

    def shorthands(self) -> dict[str, Any]:
        """The options that have chosen values for others."""
        preset = getattr(self, "preset", None)
        return {"preset": preset} if preset else {}

    def fingerprint(self) -> dict[str, str]:
        """The versions of everything in this process, besides daskdedup, that decides the keys."""
        return {}

    # Applying it

    @property
    def marks(self) -> dict[str, pa.DataType]:
        """The columns that `mark` adds, after "NAME_". A method that edits has "text".

        The engine fills in a "survivor", with the id of each row's match or else its own.
        """
        return {"keep": pa.bool_()}

    @abstractmethod
    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        """Carry out the verdicts of a partition on some of its documents."""

    def matches(self, verdicts: Rows) -> Rows:
        """For each verdict, the document that justifies it."""
        return verdicts[:, 1]

    def explain(self, documents: Documents, verdicts: Rows) -> Matches:
        """The match of each document that has a verdict: that of its first."""
        rows, verdicts = documents.judged(verdicts)
        rows, firsts = np.unique(rows, return_index=True)
        return Matches(rows, self.matches(verdicts)[firsts])

    # The summary and the report

    def describe(self) -> Summary:
        """The settings as JSON data, without those that are not set or only steer the run."""
        settings: Summary = {"method": self.name}
        for each in fields(self):
            value = getattr(self, each.name)
            if isinstance(value, Options):
                settings |= asdict(value)
            elif value not in (None, ()) and (spec := each.metadata.get(Spec)):
                settings |= {} if spec.section == "Running" else {each.name: _listed(value)}
        return settings

    def tally_input(self, documents: Documents) -> Tally:
        """What the summary is to know of the documents themselves, whatever their verdicts."""
        return Tally()

    def summarize(self, tally: Tally, position: Callable[[int], int]) -> Summary:
        """What the summary says besides the counts. `position` gives a document's row."""
        return {}

    def notes(self, summary: Summary) -> Iterator[str]:
        """What deserves a look in this step's summary."""
        yield from ()

    def details(self, summary: Summary) -> Iterator[str]:
        """The lines that a terminal shows below this step's counts."""
        yield from ()

    @property
    def captions(self) -> dict[str, str]:
        """The report's words for what `examples` finds. See `report/templates/examples.html`."""
        return {}

    def examples(self, picker: Picker, verdicts: Rows, outcome: Outcome) -> Examples:
        """What the report may show of one batch: by default, removed or edited documents."""
        documents = picker.documents
        if outcome.text is None:
            return Examples(removed=picker.sample(np.flatnonzero(~outcome.keep), picker.opening))
        edited = outcome.text

        def edit(row: int) -> Example:
            stretches = self.stretches(documents[row : row + 1], verdicts, edited[row])
            count = outcome.marks["removed"][row] if "removed" in outcome.marks else 0
            return replace(picker.example(row, int(count), ""), stretches=tuple(stretches))

        return Examples(edited=picker.sample(documents.differing(edited), edit))

    def stretches(self, document: Documents, verdicts: Rows, after: pa.Scalar) -> Iterator[Stretch]:
        """One document before and after, in stretches that stay and stretches that change."""
        yield document.texts[0].as_py(), after.as_py()

    def similarity(self, first: Example, second: Example) -> float | None:
        """Of two members of a cluster, if the method has such a measure."""
        return None

    @property
    def match_chance(self) -> Callable[[float], float] | None:
        """If matches are a matter of chance, that chance for each similarity."""
        return None
