"""Gives each step its own part of the indexes that the user has named."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from daskdedup.dataframe.adoption import with_index_settings
from daskdedup.dataframe.specs import StepSpec
from daskdedup.errors import OptionError
from daskdedup.files.storage.location import Location, locate
from daskdedup.files.storage.urls import refuse_ambiguous
from daskdedup.stored.archive import StepIndex, find_indexes, part_for, steps_of


def with_indexes(specs: Sequence[StepSpec], saved: Location | None = None) -> list[StepSpec]:
    """The steps with their `indexes`, and with the settings that those bring.

    `saved` is the index that the job will write. A step does without an index that has no keys of
    its method, but each index must serve some step.
    """
    find, parts_of = cache(find_indexes), cache(steps_of)
    named: list[list[Location]] = []
    for spec in specs:
        refuse_ambiguous(storage := spec.access.storage_options, spec.paths)
        found = (each for url in spec.options.index for each in find(locate(url, storage), saved))
        named.append(list(dict.fromkeys(found)))
    parts: list[list[StepIndex]] = [[] for _ in specs]
    for index in dict.fromkeys(index for each in named for index in each):
        users = [i for i, each in enumerate(named) if index in each]
        for i, part in zip(users, _share(parts_of(index), [specs[i] for i in users]), strict=True):
            parts[i] += [part] if part else []
    return [_with_parts(*each) for each in zip(specs, named, parts, strict=True)]


def _share(parts: list[StepIndex], specs: list[StepSpec]) -> list[StepIndex | None]:
    """For each of the steps that name one index, its own among the index's `parts`."""
    if not parts[0].manifest:  # datatrove's, or no index at all, as opening it will tell
        fits = [bool((each := spec.method.indexed) and each.datatrove_file) for spec in specs]
        return [parts[0] if each or not any(fits) else None for each in fits]
    own = [part_for(parts, spec.method, spec.options.columns) for spec in specs]
    if not any(own):
        made = ", ".join(each.manifest.method for each in parts if each.manifest)
        raise OptionError(
            f"The index {parts[0].root} was made with the method{'s' * (len(parts) > 1)} {made}, "
            f"not {' or '.join(spec.method.name for spec in specs)}."
        )
    return own


def _with_parts(spec: StepSpec, named: list[Location], parts: list[StepIndex]) -> StepSpec:
    if not spec.options.index:
        return spec
    lacking = [str(each) for each in named if each not in (part.root for part in parts)]
    if not parts and not spec.options.index_only:
        given = {name: value for name, value in spec.given.items() if name != "index"}
        spec = StepSpec.of(type(spec.method), **given)
    return replace(with_index_settings(spec, parts), indexes=tuple(parts), lacking=tuple(lacking))
