"""The settings that an index was made with, and whether a step's keys can be compared with it."""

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
from daskdedup.options import as_json, names_of
from daskdedup.stored.manifest import MANIFEST, Manifest

SHORTHANDS = "preset", "threshold"  # the options that choose values for others
FROM_A_COLUMN = "from a column"  # stands for the language if each row has its own

# The options that came with version 3 of the format, and their values for any earlier index.
BEFORE_VERSION_3 = {"norm_rules": "datatrove", "ignore_opening_comment": False, "parts": False}


@dataclass(frozen=True)
class TextSettings:
    """The options of a step that decide how a row's text is put together.

    An index records them. Each field has the name of its option.
    """

    column: tuple[str, ...] = ()  # only if there are several. A single one's name does not count
    roles: tuple[str, ...] = ()
    ignore_field: tuple[str, ...] = ()
    parts: bool | None = None  # None if each row is a single string, where it has no effect

    @classmethod
    def of(cls, content: RowText | RowVector) -> Self:
        if isinstance(content, RowVector):
            return cls()
        columns = tuple(map(str, content.columns)) if len(content.columns) > 1 else ()
        chats, parts = content.chats, None if content.is_one_string else content.by_parts
        return cls(columns, tuple(sorted(chats.roles)), tuple(sorted(chats.ignored_fields)), parts)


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
        name = FROM_A_COLUMN + ("" if choice.language is None else f", else {choice.name}")
        return name, name
    return choice.name, choice.tokenizer_name()


def stored_settings(index: Location, manifest: Manifest, kind: type[Method]) -> dict[str, Any]:
    """Every option that decided the keys of the index at `index`, which the method `kind` made."""
    if manifest.method != kind.name:
        raise OptionError(
            f"The index {index} was made with the method {manifest.method}, not {kind.name}."
        )
    try:
        implied = settings_of(kind.of(**stored_shorthands(manifest, kind)))
        if manifest.format_version == 1 and not implied.keys() & manifest.settings.keys():
            raise OptionError
    except DedupError:
        raise DataError(f"{index / MANIFEST} is damaged. Restore it, or make it again.") from None
    return implied | (BEFORE_VERSION_3 if manifest.format_version < 3 else {}) | manifest.settings


def stored_shorthands(manifest: Manifest, kind: type[Method]) -> dict[str, Any]:
    """Version 1 of the format names no preset, because every method then decided as its preset."""
    if manifest.shorthands is None:
        return {"preset": next(iter(kind.presets))}
    return manifest.shorthands


def require_same_settings(
    index: Location, manifest: Manifest, method: Method, text: TextSettings, trusted: bool
) -> None:
    """Raise unless the index was made with settings that give the keys that `method` gives.

    `text` has the step's columns and chat roles. If the index is `trusted`, with `trust_index`,
    those and the tokenizer's dictionary may differ.
    """
    there = stored_settings(index, manifest, type(method))
    here, (language, tokenizer) = settings_of(method), language_of(method)
    differences = [
        f"{name}={there[name]!r}, not {value!r}"
        for name, value in here.items()
        if there.get(name, value) != value
    ]
    if tokenizer and manifest.tokenizer and tokenizer != manifest.tokenizer:
        differences.append(f"language={manifest.language!r}, not {language!r}")
    if None not in (text.parts, there.get("parts")) and text.parts != there["parts"]:
        differences.append(f"parts={there['parts']}, not {text.parts}")
    if differences:
        cure = _cure(manifest, method)
        raise OptionError(f"The index {index} was made with {'; '.join(differences)}. {cure}")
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


def _cure(manifest: Manifest, method: Method) -> str:
    if (manifest.language or "").startswith(FROM_A_COLUMN) and not method.usage.labelled:
        return "Name the column of languages with --language-column (language_column=)."
    least = stored_shorthands(manifest, type(method)).get("threshold")
    given = shorthands_of(method).get("threshold")
    if least and given and given < least and manifest.settings.get("verify"):
        return f"Its buckets serve a threshold of {least} or more."
    return (
        "A job takes from its first index the settings that you do not give. So leave out the "
        "options that differ, or make the index again with them."
    )


def _dictionaries(versions: Mapping[str, str]) -> set[str]:
    """The entries of `versions` that identify a tokenizer's dictionary.

    One is a dictionary package with its version, or the SHA-1 of files that replace a dictionary.
    """
    return {
        f"{name} {version}" if name.startswith("sudachidict") else version
        for name, version in versions.items()
        if name.startswith("sudachidict") or re.fullmatch("[0-9a-f]{40}", version)
    } or {"the tokenizer's own"}
