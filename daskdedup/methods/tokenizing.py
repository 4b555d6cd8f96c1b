"""The options of a method that splits text as a language's tokenizer does."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

from daskdedup.methods.base import Method, Summary
from daskdedup.methods.documents import Documents
from daskdedup.options import option
from daskdedup.text import normalize
from daskdedup.text.choice import TokenizerChoice
from daskdedup.text.tokenizer import Tokenizer

LANGUAGE_OPTIONS = {"language", "language_column", "python_tokenizer"}

_option = partial(option, changes_keys=True, section="Language")


@dataclass(frozen=True, kw_only=True)
class Tokenizing(Method):
    language: Any = _option(
        None,
        "The text's language, as a code that `daskdedup languages` lists. In Python it may be a "
        "tokenizer object too.",
        metavar="CODE",
    )
    language_column: str | None = _option(
        None, "The column that has each row's own language code.", metavar="COLUMN"
    )
    python_tokenizer: bool = _option(
        False, "Use datatrove's own tokenizer, as rare languages need."
    )
    accept_ambiguous: bool = False

    @classmethod
    def reference(
        cls, config: Any = None, /, *, accept_ambiguous: bool = False, **keywords: Any
    ) -> Self:
        """`accept_ambiguous` follows datatrove on codes such as "zh"."""
        language = {name: keywords.pop(name) for name in keywords.keys() & LANGUAGE_OPTIONS}
        method = super().reference(config, **keywords)
        method = replace(method, **language, accept_ambiguous=accept_ambiguous)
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
        return TokenizerChoice(self.language, self.python_tokenizer, self.accept_ambiguous, mixed)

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
        settings = {k: v for k, v in super().describe().items() if k != "language"}
        return settings | ({"language": self.tokenizers.name} if self.tokenizers else {})
