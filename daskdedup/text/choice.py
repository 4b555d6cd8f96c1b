"""Which tokenizer a document gets."""

from dataclasses import dataclass
from typing import Any

from daskdedup.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class TokenizerChoice:
    """The `language` and `python_tokenizer` options: checked when made, cheap to pickle."""

    language: Any = None  # a code, an object with `word_tokenize`, or None if none was given
    python_tokenizer: bool = False

    def tokenizer(self, label: str | None = None) -> Tokenizer:
        """The tokenizer, loaded once in a process, for rows with `label` in the language column.

        Without a language column `label` is None, which gives `language`, or else English. A null
        in that column arrives as "".
        """
        raise NotImplementedError

    def fingerprint(self) -> dict[str, str]:
        """The names and versions of everything in this process that decides the tokens."""
        raise NotImplementedError
