"""A job's steps as data: a table for each, with `method` and that method's options."""

import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from daskdedup import methods
from daskdedup.dataframe.specs import StepSpec, keywords_for
from daskdedup.errors import DedupError, OptionError, OptionTypeError
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import StorageOptions, Url, locate
from daskdedup.methods.core.method import Input, Method
from daskdedup.options import reject_unknown

StepTable = str | Mapping[str, Any]  # a method's name, or a dict with `method` and its options


def read_recipe(path: Url, *, storage_options: StorageOptions = None) -> list[dict[str, Any]]:
    """The steps of a `Job`, from the `[[steps]]` tables of the TOML file at `path`.

    Each table has a `method` and any of its options. `storage_options` go to fsspec.
    """
    file = locate(path, storage_options)
    with explained(OptionError, f"Cannot read the recipe {file}", "It must be TOML in UTF-8."):
        recipe = tomllib.loads(file.fs.cat_file(file.path).decode("utf-8-sig"))
    steps = recipe.pop("steps", None)
    if recipe or not (steps and isinstance(steps, list)):
        found = f"has the key {next(iter(recipe))!r}" if recipe else "has no steps"
        raise OptionError(
            f"The recipe {file} {found}. It must hold only [[steps]] tables, each with a method "
            "and its options."
        )
    for number, step in enumerate(steps, 1):
        try:
            _parse(step)
        except DedupError as error:
            raise type(error)(f"{file}, step {number}: {error}") from None
    return steps


def specs_of(steps: Sequence[StepTable], shared: Mapping[str, Any]) -> list[StepSpec]:
    """Make a `StepSpec` from each method's name, or dict with `method` and its options.

    A step gets each of the `shared` options that it accepts and has not set itself. There are two
    exceptions, which hold if some other step takes the option: `column` is not for a step on URLs,
    and an index is not for a step with groups.
    """
    parsed = list(map(_parse, steps))
    for name in shared.keys() - {"storage_options"}:
        if not any(name in keywords_for(kind) for kind, _ in parsed):
            raise OptionError(f"No step has the option {name}. Leave it out.")
    reads_text = any(kind.reads is not Input.URL for kind, _ in parsed)
    indexable = any("index" in kind.supports and "group_by" not in own for kind, own in parsed)
    specs = []
    for kind, own in parsed:
        names = keywords_for(kind) - (
            {"column"} if kind.reads is Input.URL and reads_text else set()
        )
        names -= {"index", "index_only"} if "group_by" in own and indexable else set()
        specs.append(StepSpec.of(kind, **{k: v for k, v in shared.items() if k in names} | own))
    return specs


def _parse(step: StepTable) -> tuple[type[Method], dict[str, Any]]:
    if isinstance(step, str):
        return methods.named(step), {}
    if not (isinstance(step, Mapping) and isinstance(step.get("method"), str)):
        raise OptionTypeError('A step must name its method, as in method = "minhash".')
    kind = methods.named(step["method"])
    options = {name: value for name, value in step.items() if name != "method"}
    reject_unknown(options, keywords_for(kind))
    return kind, options
