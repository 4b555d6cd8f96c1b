"""Chooses the tokenizer for a document, from the options and the document's language label."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from daskdedup.errors import (
    DataError,
    DedupError,
    FallbackWarning,
    OptionTypeError,
    TokenizerError,
)
from daskdedup.text import unicode
from daskdedup.text.languages.labels import MAX_CHARS, USUAL, AmbiguousCodeError, code_of
from daskdedup.text.languages.python import PythonTokenizer, require_sentence_methods
from daskdedup.text.languages.routes import Route
from daskdedup.text.languages.table import by_code, needs
from daskdedup.text.tokenizer import Tokenizer
from daskdedup.versions import version

DEFAULT_LANGUAGE = "eng"
NAMED = 20  # the most labels that one message lists


@dataclass(frozen=True)
class TokenizerChoice:
    """The options that choose a tokenizer. They are validated on creation, and cheap to pickle.

    A label is a row's value in the language column, where a null arrives as "". Without such a
    column the label is None, and the tokenizer is that of `language`, or else the English one.
    """

    language: Any = None  # a code, an object with `word_tokenize`, or None if none was given
    python_tokenizer: bool = False
    ambiguous_codes: str = USUAL
    mixed: bool = False  # whether there is a language column

    def __post_init__(self) -> None:
        if self.has_object and (
            isinstance(self.language, type) or not hasattr(self.language, "word_tokenize")
        ):
            raise OptionTypeError(
                f"language must be a code or an object with word_tokenize, not {self.language!r}."
            )
        if (route := self._default()) is None:
            _warn([type(self.language).__name__])
        elif route.in_datatrove:
            _warn([route.code])

    @property
    def name(self) -> str:
        """The name of `language` in a summary: its code, or the class of a tokenizer object."""
        route = self._default()
        return route.code if route else type(self.language).__name__

    def tokenizer(self, label: str | None = None) -> Tokenizer:
        """The tokenizer for rows with `label`, loaded once in a process."""
        route = self._route(label)
        return route.load() if route else PythonTokenizer(self.language)

    def tokenizer_name(self, label: str | None = None) -> str:
        """The name of the tokenizer for `label`. Labels with the same name give the same words."""
        route = self._route(label)
        return route.language.name if route else self.name

    def fallback(self, label: str) -> str | None:
        """None if `label` has a usable tokenizer. Otherwise its rows fall back to `language`.

        The result is then a message with the reason and the cure, which is empty for a null label.
        """
        try:
            self._labelled(label)
        except DedupError as error:
            return _cure(error) if label else ""
        return None

    def validate_labels(self, labels: Iterable[str | None]) -> None:
        """Raise one error for all labels without a usable tokenizer, unless `language` is set.

        It also warns of labels whose tokenizer runs in Python.
        """
        routes, errors = [], {}
        for label in sorted({label or "" for label in labels}):
            try:
                routes.append(self._labelled(label))
            except DedupError as error:
                errors[label] = error
        if errors and self.language is None:
            raise _unusable(errors)
        if slow := [route.code for route in routes if route.in_datatrove]:
            _warn(slow)

    def require_sentences(self) -> None:
        """Raise if `language` is an object that splits words only."""
        if self.has_object:
            require_sentence_methods(self.language)

    def holds_gil(self, labels: Iterable[str | None] = (None,)) -> bool:
        """Whether rows with any of `labels` are tokenized in Python, where threads gain little."""
        return any(route is None or route.in_datatrove for route in map(self._route, set(labels)))

    def fingerprint(self) -> dict[str, str]:
        """The names and versions of everything in this process that decides the tokens.

        With a language column, that includes every tokenizer that a label could select. For a
        tokenizer object, only the name of its class is recorded.
        """
        found = unicode.fingerprint() | {"spacy": version("spacy")}
        if self.mixed:
            for language in set(by_code().values()):
                if language.native or self.python_tokenizer:
                    found |= Route.of("", language, not language.native).fingerprint()
        if route := self._default():
            found |= route.fingerprint()
        else:
            found["tokenizer"] = self.name
        return dict(sorted(found.items()))

    @property
    def has_object(self) -> bool:
        return not isinstance(self.language, str | None)

    def _route(self, label: str | None) -> Route | None:
        """The route for rows with `label`, or None if they get the user's tokenizer object."""
        if label is not None:
            try:
                return self._labelled(label)
            except DedupError as error:
                if self.language is None:
                    raise _unusable({label: error}) from None
        return self._default()

    def _default(self) -> Route | None:
        if self.has_object:
            return None
        if self.language is None:
            return self._labelled(DEFAULT_LANGUAGE)
        return self._usable_route(self.language, force_datatrove=self.python_tokenizer)

    def _labelled(self, label: str) -> Route:
        # `python_tokenizer` may be set for one rare label. The other labels still get our fast
        # tokenizers, which give the same words.
        return self._usable_route(label, force_datatrove=False)

    def _usable_route(self, label: str, force_datatrove: bool) -> Route:
        code = code_of(label, self.ambiguous_codes)
        language = by_code()[code]
        if not (language.native or self.python_tokenizer):
            raise TokenizerError(
                f"Language {code!r} needs datatrove's {language.tokenizer}. Pass "
                "python_tokenizer=True (--python-tokenizer), after: "
                f"pip install {needs(language).install}"
            )
        route = Route.of(code, language, force_datatrove or not language.native)
        route.require_installed()
        return route


def quoted(label: str) -> str:
    return repr(label[:MAX_CHARS]) if label else "null"


def _listed(labels: list[str]) -> str:
    names = ", ".join(map(quoted, labels[:NAMED]))
    return f"{names} and {len(labels) - NAMED:,} more" if len(labels) > NAMED else names


def _cure(error: DedupError) -> str:
    """The error's message for a label in a column.

    A column is harder to change than an option, so this names an option that helps, if any does.
    """
    if isinstance(error, AmbiguousCodeError):
        return f" {error} For the first, pass ambiguous_codes='usual' (--ambiguous-codes usual)."
    return f" {error}"


def _unusable(errors: dict[str, DedupError]) -> DataError:
    example = next((_cure(error) for label, error in errors.items() if label), "")
    return DataError(
        f"The language column has labels that cannot be used: {_listed(list(errors))}. "
        f"Correct them, or pass language= (--language) for those rows.{example}"
    )


def _warn(names: list[str]) -> None:
    message = f"The tokenizer for {_listed(names)} runs in Python, so at its own speed."
    warnings.warn(message, FallbackWarning, stacklevel=4)
