"""The options of a method that splits text as a language's tokenizer does."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

from daskdedup.methods.base import Method, Summary
from daskdedup.methods.documents import Documents
from daskdedup.methods.outcome import Tally
from daskdedup.options import option
from daskdedup.text import normalize
from daskdedup.text.choice import TokenizerChoice, quoted
from daskdedup.text.labels import MAX_CHARS, READINGS, USUAL
from daskdedup.text.tokenizer import Tokenizer
from daskdedup.wording import documents_among

LANGUAGE_OPTIONS = {"language", "language_column", "python_tokenizer", "ambiguous_codes"}
COUNTED_LABELS = 100  # of those that take `language`, the first in the order of the alphabet
NOTED_LABELS = 5

_option = partial(option, changes_keys=True, section="Language")


@dataclass(frozen=True, kw_only=True)
class Tokenizing(Method):
    language: Any = _option(
        None,
        "The text's language, as a code such as de, pt-BR or cmn_Hani. `daskdedup languages` lists "
        "them. In Python it may be a tokenizer object too.",
        metavar="CODE",
    )
    language_column: str | None = _option(
        None, "The column that has each row's own language code.", metavar="COLUMN"
    )
    python_tokenizer: bool = _option(
        False, "Use datatrove's own tokenizer, as rare languages need."
    )
    ambiguous_codes: str = _option(
        USUAL,
        "Whether codes such as zh, ar and hi mean their usual script, are refused, or get the "
        "script that datatrove gives them.",
        choices=READINGS,
    )

    @classmethod
    def reference(cls, config: Any = None, /, **keywords: Any) -> Self:
        language = {name: keywords.pop(name) for name in keywords.keys() & LANGUAGE_OPTIONS}
        method = replace(super().reference(config, **keywords), **language)
        method.check()
        return method

    @property
    def names_language(self) -> bool:
        return (
            self.language is not None or self.language_column is not None or self.python_tokenizer
        )

    @property
    def needs_tokenizer(self) -> bool:
        """If not, any language is accepted."""
        return True

    @property
    def signs_with_tokenizer(self) -> bool:
        return self.needs_tokenizer

    @cached_property
    def tokenizers(self) -> TokenizerChoice | None:
        if not self.needs_tokenizer:
            return None
        mixed = self.language_column is not None
        return TokenizerChoice(self.language, self.python_tokenizer, self.ambiguous_codes, mixed)

    @property
    def holds_gil(self) -> bool:
        """Whether `language` is tokenized in Python, where threads gain little."""
        return self.tokenizers is not None and self.tokenizers.holds_gil()

    def tokenizer(self, documents: Documents) -> Tokenizer:
        """The tokenizer for documents of one language."""
        assert self.tokenizers
        return self.tokenizers.tokenizer(documents.language)

    def check(self) -> None:
        super().check()
        _ = self.tokenizers  # which checks the language

    @property
    def named_columns(self) -> list[str]:
        return super().named_columns + ([self.language_column] if self.language_column else [])

    def fingerprint(self) -> dict[str, str]:
        return normalize.fingerprint() | (self.tokenizers.fingerprint() if self.tokenizers else {})

    def describe(self) -> Summary:
        settings = super().describe()
        if not self.tokenizers:
            return {k: v for k, v in settings.items() if k not in ("language", "ambiguous_codes")}
        return settings | {"language": self.tokenizers.name}

    def tally_input(self, documents: Documents) -> Tally:
        if not (choice := self.tokenizers):
            return Tally()
        labels: dict[str | None, int] = {None: int(documents.present.sum())}
        if documents.languages is not None:
            found = documents.languages.filter(documents.present).value_counts().to_pylist()
            labels = {each["values"]: each["counts"] for each in found}
        counts: Counter[tuple[str, Any]] = Counter()
        for label, rows in labels.items():
            counts["tokenizers", choice.tokenizer_name(label)] += rows
        fallen = sorted(x for x in labels if x is not None and choice.fallback(x) is not None)
        for label in fallen[:COUNTED_LABELS]:
            counts["fallback_labels", label[:MAX_CHARS]] += labels[label]
        total = Counter(fallbacks=sum(labels[x] for x in fallen)) if choice.mixed else Counter()
        return Tally(total, counts)

    def summarize(self, tally: Tally, position: Callable[[int], int]) -> Summary:
        summary = super().summarize(tally, position)
        if self.tokenizers:
            summary["tokenizers"] = dict(tally.histogram("tokenizers"))
        if labels := tally.histogram("fallback_labels"):
            summary["fallback_labels"] = dict(labels[:COUNTED_LABELS])
        return summary

    def notes(self, summary: Summary) -> Iterator[str]:
        yield from super().notes(summary)
        commonest = Counter[str](summary.get("fallback_labels")).most_common(NOTED_LABELS)
        if not (self.tokenizers and commonest):
            return
        named = [f"{quoted(label)} ({rows:,})" for label, rows in commonest]
        if summary["fallbacks"] > sum(rows for _, rows in commonest):
            named[-1] += " and others"
        cures = (self.tokenizers.fallback(label) for label, _ in commonest)
        yield (
            f"{documents_among(summary['fallbacks'], summary['documents_in'])} had no usable "
            f"label, and fell back to the language {self.tokenizers.name}: {', '.join(named)}."
            f"{next(filter(None, cures), '')}"
        )
