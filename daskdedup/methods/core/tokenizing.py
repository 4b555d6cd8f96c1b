"""The options that choose a language's tokenizer. A method that uses one has them as a field."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from daskdedup.methods.core.usage import Usage
from daskdedup.options import Options, option
from daskdedup.text import normalize
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.text.languages.labels import READINGS, USUAL

_option = partial(option, changes_keys=True, section="Language")


@dataclass(frozen=True, kw_only=True)
class Tokenizing(Options):
    """The options that choose a language's tokenizer."""

    language: Any = _option(
        None,
        "The text's language, as a code such as de, pt-BR or cmn_Hani. `daskdedup languages` lists "
        "them. In Python it may be a tokenizer object too.",
        metavar="CODE",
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

    def names_language(self, usage: Usage) -> bool:
        """Whether the user has asked for a tokenizer in any way."""
        return self.language is not None or usage.labelled or self.python_tokenizer

    def choice(self, usage: Usage) -> TokenizerChoice:
        """The tokenizers that these options choose. Raises if the language has no usable one."""
        return TokenizerChoice(
            self.language, self.python_tokenizer, self.ambiguous_codes, usage.labelled
        )


def text_fingerprint(tokenizers: TokenizerChoice | None) -> dict[str, str]:
    """The `Method.fingerprint` of a method that normalises text, and may tokenize it."""
    return normalize.fingerprint() | (tokenizers.fingerprint() if tokenizers else {})
