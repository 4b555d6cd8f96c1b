"""A step takes from its index the settings that the user has not given."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from daskdedup.dataframe.specs import StepSpec, keywords_for
from daskdedup.errors import DataError, OptionError
from daskdedup.files.storage.location import Location
from daskdedup.options import names_of
from daskdedup.stored.archive import StepIndex
from daskdedup.stored.manifest import Manifest
from daskdedup.stored.settings import (
    FROM_A_COLUMN,
    TextSettings,
    language_of,
    settings_of,
    stored_settings,
    stored_shorthands,
)


def with_index_settings(spec: StepSpec, indexes: Iterable[StepIndex]) -> StepSpec:
    """The step with the settings of the first of `indexes`, unless the user has chosen others.

    It reports no damage and no conflict. Those are found when the indexes are opened.
    """
    for _, folder, manifest in indexes:
        with suppress(DataError, OptionError):
            if manifest:
                return _adopt(spec, folder, manifest)
    return spec


def _adopt(spec: StepSpec, index: Location, manifest: Manifest) -> StepSpec:
    kind = type(spec.method)
    stored = stored_settings(index, manifest, kind)
    chosen = _chosen(spec, stored_shorthands(manifest, kind), bool(stored.get("verify")))
    names = [each.name for each in fields(TextSettings) if each.name in stored]
    if spec.options.trust_index:  # which lets the texts be put together in another way
        names = [name for name in names if name == "parts"]
    offered = {name: stored[name] for name in names if name in keywords_for(kind)}
    if stored.get("verify") and "threshold" in (shorthands := stored_shorthands(manifest, kind)):
        offered["threshold"] = shorthands["threshold"]
    adopted = _differing(offered, vars(spec.options) | spec.method.settings(), chosen)
    # One setting may imply others, as a language does its kind of words. So look again each time.
    while True:
        step = StepSpec.of(kind, **adopted | spec.given)
        more = _differing(stored, settings_of(step.method), {*chosen, *adopted})
        if not (more := more or _language(step, manifest, {*chosen, *adopted})):
            return replace(step, adopted=adopted)
        adopted |= more


def _chosen(spec: StepSpec, shorthands: dict[str, Any], verified: bool) -> set[str]:
    """The options that the user has given, and those that follow from them.

    Nothing follows from a preset that the index shares. Nor does anything follow from a higher
    threshold where pairs are `verified`, since the index's buckets find those pairs too.
    """
    kind, usage = type(spec.method), spec.method.usage
    given = {name: value for name, value in spec.given.items() if name in names_of(kind)}
    shared = {name: value for name, value in shorthands.items() if given.get(name) == value}
    if verified and "threshold" in shorthands:
        shared["threshold"] = least = shorthands["threshold"]
        given["threshold"] = min(given.get("threshold", least), least)
    without, with_given = (settings_of(kind.of(None, usage, **each)) for each in (shared, given))
    return {*spec.given, *_differing(with_given, without, set())}


def _differing(theirs: dict[str, Any], ours: dict[str, Any], fixed: set[str]) -> dict[str, Any]:
    """Those of `theirs` for which `ours` has another value, unless they are `fixed`."""
    names = (name for name in theirs if name in ours and name not in fixed)
    return {name: theirs[name] for name in names if theirs[name] != ours[name]}


def _language(spec: StepSpec, manifest: Manifest, fixed: set[str]) -> dict[str, Any]:
    """The index's language, if the step would use another tokenizer."""
    language = (manifest.language or "").removeprefix(FROM_A_COLUMN).removeprefix(", else ")
    differs = language_of(spec.method)[1] not in (None, manifest.tokenizer)
    return {"language": language} if language and differs and "language" not in fixed else {}
