"""datatrove's language codes, and what the tokenizer of each needs installed."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple


class Language(NamedTuple):
    """How datatrove 0.10.1 tokenizes one language code."""

    tokenizer: str  # datatrove's class
    arg: str  # what the class is built with, or ""
    native: bool  # whether the code works without `python_tokenizer=True`

    @property
    def name(self) -> str:
        """The tokenizer's name in a summary and in an index."""
        return f"{self.tokenizer} {self.arg}".strip()


class Needs(NamedTuple):
    """What a tokenizer needs besides daskdedup."""

    install: str = ""  # arguments for `pip install`
    packages: tuple[tuple[str, str], ...] = ()  # the module and the distribution of each


def _needs(install: str, *modules: str, **renamed: str) -> Needs:
    return Needs(install, (*((module, module) for module in modules), *renamed.items()))


# The needs of our tokenizers and of datatrove's. A key is the name of datatrove's class, followed
# by its argument where that matters.
_NATIVE = {
    "SpaCyTokenizer": Needs(),
    "WhitespaceTokenizer": Needs(),
    "IndicNLPTokenizer": Needs(),
    "SpaCyTokenizer zh": _needs("'daskdedup[chinese]'", "jieba"),
    "SpaCyTokenizer ja": _needs("'daskdedup[japanese]'", "sudachipy", "sudachidict_core"),
    "SpaCyTokenizer vi": _needs("'daskdedup[vietnamese]'", "pyvi"),
    "ThaiTokenizer": _needs("'daskdedup[thai]'", "pythainlp", pycrfsuite="python-crfsuite"),
}
_IN_DATATROVE = {
    **_NATIVE,
    "IndicNLPTokenizer": _needs("indic-nlp-library", indicnlp="indic-nlp-library"),
    "StanzaTokenizer": _needs("stanza", "stanza"),
    "KiwiTokenizer": _needs("'kiwipiepy<0.22'", "kiwipiepy"),
    "KhmerTokenizer": _needs("khmer-nltk", khmernltk="khmer-nltk"),
    "LaoTokenizer": _needs("laonlp", "laonlp"),
    "TibetanTokenizer": _needs("botok", "botok"),
    "BurmeseTokenizer": _needs("pyidaungsu-numpy2", pyidaungsu="pyidaungsu-numpy2"),
}


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "languages.toml").read_text("utf-8"))


@cache
def by_code() -> Mapping[str, Language]:
    found = {}
    for key, by_script in _table()["tokenizers"].items():
        tokenizer, _, arg = key.partition(" ")
        language = Language(tokenizer, arg, tokenizer in _NATIVE)
        for script, codes in by_script.items():
            for code in codes.split():
                found[f"{code}_{script}"] = language
                if _table()["scripts"].get(code, script) == script:
                    found[code] = language
    return found


def languages() -> dict[str, Language]:
    """Every language code that datatrove 0.10.1 knows, with its tokenizer, sorted by code."""
    return dict(sorted(by_code().items()))


def names() -> dict[str, str]:
    """The English names of the major languages, by codes such as "deu_Latn"."""
    return dict(_table()["names"])


def ambiguity(code: str) -> tuple[str, str] | None:
    """For an ambiguous code, the code that is probably meant and the one that datatrove takes.

    For any other code, None.
    """
    codes = _table()["ambiguous"].get(code)
    return (codes[0], codes[1]) if codes else None


def needs(language: Language, python_tokenizer: bool = False) -> Needs:
    """What our tokenizer needs, or what datatrove's needs if we have none or the user chose it."""
    ours = language.native and not python_tokenizer
    table = _NATIVE if ours else _IN_DATATROVE
    own = table.get(language.name, table[language.tokenizer])
    if ours:
        return own
    return Needs(
        f"'daskdedup[datatrove]' {own.install}".strip(), (("datatrove", "datatrove"), *own.packages)
    )
