"""Which tokenizer a document gets."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from threading import RLock
from typing import Any, NamedTuple

from daskdedup.errors import (
    DataError,
    DedupError,
    FallbackWarning,
    OptionTypeError,
    TokenizerError,
)
from daskdedup.text import unicode
from daskdedup.text.languages import Language, look_up, needs
from daskdedup.text.python import PythonTokenizer
from daskdedup.text.tokenizer import Tokenizer

DEFAULT_LANGUAGE = "eng"
LABELS_NAMED = 20  # in one message

_LOADING = RLock()


class _Route(NamedTuple):
    """A code that can be used, and how."""

    code: str
    language: Language
    in_datatrove: bool


@dataclass(frozen=True)
class TokenizerChoice:
    """The `language` and `python_tokenizer` options: checked when made, cheap to pickle.

    A label is a row's value in the language column, where a null arrives as "". Without such a
    column the label is None, which gives `language`, or else English.
    """

    language: Any = None  # a code, an object with `word_tokenize`, or None if none was given
    python_tokenizer: bool = False
    accept_ambiguous: bool = False  # follow datatrove on codes such as "zh"

    def __post_init__(self) -> None:
        if not isinstance(self.language, str | None):
            if isinstance(self.language, type) or not hasattr(self.language, "word_tokenize"):
                raise OptionTypeError(
                    "language must be a code or an object with word_tokenize, "
                    f"not {self.language!r}."
                )
            _warn([type(self.language).__name__])
        elif self.language is not None and (route := self._default()) and route.in_datatrove:
            _warn([route.code])

    def tokenizer(self, label: str | None = None) -> Tokenizer:
        """The tokenizer for rows with `label`, loaded once in a process."""
        if (route := self._route(label)) is None:
            return PythonTokenizer(self.language)
        with _LOADING:
            return _load_datatrove(route.code) if route.in_datatrove else _load(route.language)

    def fingerprint(self, labels: Iterable[str | None] = (None,)) -> dict[str, str]:
        """The names and versions of everything in this process that decides the tokens."""
        return unicode.fingerprint() | {"spacy": version("spacy")}

    def _route(self, label: str | None) -> _Route | None:
        """None stands for a tokenizer object."""
        if label is None:
            return self._default()
        try:
            return self._checked(label, prefer_ours=True)
        except DedupError as error:
            if self.language is None:
                raise DataError(f"{error}") from None
            return self._default()

    def _default(self) -> _Route | None:
        code = DEFAULT_LANGUAGE if self.language is None else self.language
        return self._checked(code, not self.python_tokenizer) if isinstance(code, str) else None

    def _checked(self, code: str, prefer_ours: bool) -> _Route:
        language = look_up(code, self.accept_ambiguous)
        in_datatrove = not (language.native and prefer_ours)
        install, packages = needs(language, in_datatrove)
        if in_datatrove and not self.python_tokenizer:
            raise TokenizerError(
                f"Language {code!r} needs datatrove's {language.tokenizer}, which is slow. "
                f"Pass python_tokenizer=True (--python-tokenizer), after: pip install {install}"
            )
        if missing := [name for module, name in packages if find_spec(module) is None]:
            raise TokenizerError(
                f"Language {code!r} needs {' and '.join(missing)}. Run: pip install {install}"
            )
        return _Route(code, language, in_datatrove)


def _warn(names: list[str]) -> None:
    message = f"The tokenizer for {', '.join(names)} runs in Python, so at its own speed."
    warnings.warn(message, FallbackWarning, stacklevel=4)


@cache
def _load_datatrove(code: str) -> Tokenizer:
    from datatrove.utils.word_tokenizers import load_word_tokenizer

    return PythonTokenizer(load_word_tokenizer(code))


@cache
def _load(language: Language) -> Tokenizer:
    from datatrove.utils import word_tokenizers

    arguments = [language.arg] if language.arg else []
    return PythonTokenizer(getattr(word_tokenizers, language.tokenizer)(*arguments))
