"""Whether a method's keys can be compared with those of an index, and if not, what to pass."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from daskdedup.errors import DataError, DedupError, OptionError
from daskdedup.files.storage.location import Location
from daskdedup.inputs.row_text import RowText
from daskdedup.inputs.vectors import RowVector
from daskdedup.methods.core.method import Method
from daskdedup.methods.core.tokenizing import Tokenizing
from daskdedup.options import as_json, names_of, options_of
from daskdedup.stored.manifest import MANIFEST, Manifest
from daskdedup.text.languages.choice import DEFAULT_LANGUAGE

SHORTHANDS = "preset", "threshold"  # the options that choose values for others


@dataclass(frozen=True)
class TextSettings:
    """The options of a step that decide how a row's text is put together.

    An index records them. Each field has the name of its option.
    """

    column: tuple[str, ...] = ()  # only if there are several. The name of a single one is no matter
    roles: tuple[str, ...] = ()
    ignore_field: tuple[str, ...] = ()

    @classmethod
    def of(cls, content: RowText | RowVector) -> Self:
        if isinstance(content, RowVector):
            return cls()
        columns = tuple(map(str, content.columns)) if len(content.columns) > 1 else ()
        chats = content.chats
        return cls(columns, tuple(sorted(chats.roles)), tuple(sorted(chats.ignored_fields)))


def settings_of(method: Method) -> dict[str, Any]:
    """The options that decide the keys, without the language, which `language_of` describes."""
    left_out = names_of(Tokenizing) - ({"ambiguous_codes"} if method.usage.labelled else set())
    return {name: value for name, value in method.key_settings().items() if name not in left_out}


def shorthands_of(method: Method) -> dict[str, Any]:
    return {name: value for name in SHORTHANDS if (value := getattr(method, name, None))}


def language_of(method: Method) -> tuple[str, str] | tuple[None, None]:
    """The language's code, and the name of the tokenizer that the code leads to."""
    if not ((choice := method.tokenizers) and method.indexed and method.indexed.tokenized):
        return None, None
    if choice.mixed:
        name = "from a column" + ("" if choice.language is None else f", else {choice.name}")
        return name, name
    return choice.name, choice.tokenizer_name()


def require_same_settings(
    index: Location, manifest: Manifest, method: Method, text: TextSettings, trusted: bool
) -> None:
    """Raise unless the index was made with settings that give the keys that `method` gives.

    `text` has the step's columns and chat roles. If the index is `trusted`, with `trust_index`,
    those and the tokenizer's dictionary may differ.
    """
    if manifest.method != method.name:
        raise OptionError(
            f"The index {index} was made with the method {manifest.method}, not {method.name}."
        )
    # An index of version 1 names no preset, because every method then decided as its preset does.
    shorthands = (
        {"preset": next(iter(method.presets))}
        if manifest.shorthands is None
        else manifest.shorthands
    )
    try:
        implied = settings_of(type(method).of(**shorthands))
        there = implied | manifest.settings
        if manifest.format_version == 1 and not implied.keys() & manifest.settings.keys():
            raise OptionError
    except DedupError:
        raise DataError(f"{index / MANIFEST} is damaged. Restore it, or make it again.") from None
    here, (language, tokenizer) = settings_of(method), language_of(method)
    differences = [
        f"{name}={there[name]!r}, not {value!r}"
        for name, value in here.items()
        if there.get(name, value) != value
    ]
    if tokenizer and manifest.tokenizer and tokenizer != manifest.tokenizer:
        differences.append(f"language={manifest.language!r}, not {language!r}")
    if differences:
        defaults = dict(type(method).presets.get(shorthands.get("preset"), {})) | implied
        known = {o.name: o.value for o in options_of(type(method)) if o.spec.changes_keys}
        needed = {k: v for k, v in there.items() if k in known and v != defaults.get(k, known[k])}
        raise OptionError(
            f"The index {index} was made with {'; '.join(differences)}. "
            f"{_advice(shorthands | needed, manifest.language)}"
        )
    defaults = {"column": "one column", "roles": "no roles", "ignore_field": "no ignore_field"}
    for name, default in defaults.items():
        values = manifest.settings.get(name), as_json(vars(text)).get(name)
        if values[0] != values[1] and not trusted:
            made, given = (f"{name}={each!r}" if each else default for each in values)
            raise OptionError(
                f"The index {index} was made with {made}, and this job has {given}. Pass the same, "
                "or --trust-index (trust_index=True) if both give the same texts."
            )
    theirs, ours = _dictionaries(manifest.versions), _dictionaries(method.fingerprint())
    if tokenizer and theirs != ours and not trusted:
        raise OptionError(
            f"The index {index} was made with another dictionary for its tokenizer: "
            f"{', '.join(sorted(theirs - ours) or sorted(theirs))}. Install that one, or pass "
            "--trust-index (trust_index=True) to accept that some duplicates are missed."
        )


def _advice(options: dict[str, Any], language: str | None) -> str:
    if language and language.startswith("from a column"):
        options["language_column"] = "COLUMN"
        language = language.partition(", else ")[2]
    if language and (language != DEFAULT_LANGUAGE or "language_column" in options):
        options["language"] = language
    if not options:
        return "Use the default settings, or make it again."
    flags = (
        f"--{'' if value else 'no-'}{name}" if isinstance(value, bool) else f"--{name} {value}"
        for name, value in ((name.replace("_", "-"), value) for name, value in options.items())
    )
    keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return f"To use it, pass {' '.join(flags)} ({keywords}), and no other option for the keys."


def _dictionaries(versions: Mapping[str, str]) -> set[str]:
    """The entries of `versions` that identify a tokenizer's dictionary.

    One is a dictionary package with its version, or the SHA-1 of files that replace a dictionary.
    """
    return {
        f"{name} {version}" if name.startswith("sudachidict") else version
        for name, version in versions.items()
        if name.startswith("sudachidict") or re.fullmatch("[0-9a-f]{40}", version)
    } or {"the tokenizer's own"}
