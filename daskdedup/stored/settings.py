"""Whether a method's keys can be compared with those of an index, and if not, what to pass."""

import re
from collections.abc import Mapping
from typing import Any

from daskdedup.errors import DataError, DedupError, OptionError
from daskdedup.files.location import Location
from daskdedup.methods.indexed import Indexed
from daskdedup.methods.roles import roles_in
from daskdedup.methods.tokenizing import LANGUAGE_OPTIONS, Tokenizing
from daskdedup.stored.manifest import MANIFEST, Manifest
from daskdedup.text.choice import DEFAULT_LANGUAGE


def settings_of(method: Indexed) -> dict[str, Any]:
    """The options that decide the keys, but for the language, which many spellings give."""
    settings = method.key_settings()
    left_out = {*LANGUAGE_OPTIONS, "group_by"}
    if settings.get("language_column"):
        left_out.remove("ambiguous_codes")
    return {name: value for name, value in settings.items() if name not in left_out}


def text_of(method: Indexed) -> dict[str, list[str]]:
    """The options that put a row's text together. The name of a single column does not matter."""
    columns = list(method.columns) if len(method.columns) > 1 else []
    options = {"column": columns, "roles": sorted(roles_in(method.roles))}
    return {name: values for name, values in options.items() if values}


def language_of(method: Indexed) -> tuple[str, str] | tuple[None, None]:
    """The language's code, and the tokenizer that it leads to."""
    if not (isinstance(method, Tokenizing) and method.signs_with_tokenizer):
        return None, None
    choice = method.tokenizers
    assert choice
    if choice.mixed:
        name = "from a column" + ("" if choice.language is None else f", else {choice.name}")
        return name, name
    return choice.name, choice.tokenizer_name()


def check_settings(index: Location, manifest: Manifest, method: Indexed) -> None:
    if manifest.method != method.name:
        raise OptionError(
            f"The index {index} was made with the method {manifest.method}, not {method.name}."
        )
    # Version 1 knew only the reference tool's decisions, and none of the options that depart.
    shorthands = (
        {"preset": method.reference_preset()}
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
        known = type(method).key_options()
        needed = {k: v for k, v in there.items() if k in known and v != defaults.get(k, known[k])}
        raise OptionError(
            f"The index {index} was made with {'; '.join(differences)}. "
            f"{_advice(shorthands | needed, manifest.language)}"
        )
    for name, default in ("column", "one column"), ("roles", "no roles"):
        values = manifest.settings.get(name), text_of(method).get(name)
        if values[0] != values[1] and not method.trust_index:
            made, given = (f"{name}={each!r}" if each else default for each in values)
            raise OptionError(
                f"The index {index} was made with {made}, and this job has {given}. Pass the same, "
                "or --trust-index (trust_index=True) if both give the same texts."
            )
    theirs, ours = _dictionaries(manifest.versions), _dictionaries(method.fingerprint())
    if tokenizer and theirs != ours and not method.trust_index:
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
    """The packages that are a dictionary, and the SHA-1 of the files that replace one."""
    return {
        f"{name} {version}" if name.startswith("sudachidict") else version
        for name, version in versions.items()
        if name.startswith("sudachidict") or re.fullmatch("[0-9a-f]{40}", version)
    } or {"the tokenizer's own"}
