"""From a language code to a loaded tokenizer."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import NamedTuple, Self

from daskdedup.errors import TokenizerError
from daskdedup.text.languages.indic import IndicTokenizer
from daskdedup.text.languages.python import PythonTokenizer
from daskdedup.text.languages.spacy.rules import RuleTokenizer
from daskdedup.text.languages.table import Language, needs
from daskdedup.text.languages.thai.pythainlp_import import import_pythainlp
from daskdedup.text.languages.whitespace import WhitespaceTokenizer
from daskdedup.text.tokenizer import Tokenizer
from daskdedup.versions import version

JAPANESE = Language("SpaCyTokenizer", "ja", True)
THAI = Language("ThaiTokenizer", "", True)

# For each tokenizer whose data can be replaced: the environment variable that gives a path, and the
# files to read under that path.
OTHER_DATA = {
    JAPANESE: ("DASKDEDUP_SUDACHI_DICT", ["."]),
    THAI: ("DASKDEDUP_PYTHAINLP_CORPUS", ["words_th.txt", "sentenceseg_crfcut.model"]),
}

_LOADING = Lock()


class Route(NamedTuple):
    """How a language is tokenized in this process."""

    code: str
    language: Language
    in_datatrove: bool  # whether datatrove's own tokenizer is used, which runs in Python
    data: tuple[Path, ...]  # the user's files, which replace the library's dictionary or model

    @classmethod
    def of(cls, code: str, language: Language, in_datatrove: bool) -> Self:
        return cls(code, language, in_datatrove, () if in_datatrove else _other_data(language))

    @property
    def packages(self) -> dict[str, str]:
        """Each module that the tokenizer imports, with the name of the package that provides it."""
        packages = dict(needs(self.language, self.in_datatrove).packages)
        if self.data:
            packages.pop("sudachidict_core", None)
        return packages

    def require_installed(self) -> None:
        if missing := [name for module, name in self.packages.items() if not find_spec(module)]:
            raise TokenizerError(
                f"Language {self.code!r} needs {' and '.join(missing)}. "
                f"Run: pip install {needs(self.language, self.in_datatrove).install}"
            )

    def fingerprint(self) -> dict[str, str]:
        """The versions of the tokenizer's installed packages, and a hash of each file in `data`."""
        found = {path.name: _digest(path) for path in self.data}
        for name in self.packages.values():
            with suppress(PackageNotFoundError):
                found[name] = version(name)
        return found

    def load(self) -> Tokenizer:
        with _LOADING:
            if "pythainlp" in self.packages:  # which datatrove's tokenizer would import later
                import_pythainlp()
            return _theirs(self.code) if self.in_datatrove else _ours(*self.language[:2], self.data)


def _other_data(language: Language) -> tuple[Path, ...]:
    variable, names = OTHER_DATA.get(language, ("", []))
    if not (place := os.environ.get(variable)):
        return ()
    paths = tuple(Path(place, name).absolute() for name in names)
    for path in paths:
        if not path.is_file():
            raise TokenizerError(f"There is no file {path}. Correct or unset {variable}.")
    return paths


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()


@cache
def _theirs(code: str) -> Tokenizer:
    from datatrove.utils.word_tokenizers import load_word_tokenizer

    return PythonTokenizer(load_word_tokenizer(code))


@cache
def _ours(kind: str, arg: str, data: tuple[Path, ...]) -> Tokenizer:
    match kind, arg:
        case "SpaCyTokenizer", "zh":
            from daskdedup.text.languages.chinese import ChineseTokenizer

            return ChineseTokenizer()
        case "SpaCyTokenizer", "ja":
            from daskdedup.text.languages.japanese.tokenizer import JapaneseTokenizer

            return JapaneseTokenizer(*data)
        case "SpaCyTokenizer", "vi":
            from daskdedup.text.languages.vietnamese import VietnameseTokenizer

            return VietnameseTokenizer()
        case "ThaiTokenizer", _:
            from daskdedup.text.languages.thai.tokenizer import ThaiTokenizer

            return ThaiTokenizer(*data)
        case "IndicNLPTokenizer", _:
            return IndicTokenizer(arg)
        case "WhitespaceTokenizer", _:
            return WhitespaceTokenizer(_ours("SpaCyTokenizer", "xx", ()))
    return RuleTokenizer(arg)
