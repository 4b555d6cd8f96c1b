"""A job's steps as data: a table for each, with `method` and that method's options."""

import tomllib
from collections.abc import Mapping
from typing import Any

from daskdedup import methods
from daskdedup.dataframe.specs import StepSpec, keywords_for
from daskdedup.errors import DedupError, OptionError, OptionTypeError
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import StorageOptions, Url, locate
from daskdedup.methods.core.method import Method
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


def spec_of(step: StepTable, shared: Mapping[str, Any]) -> StepSpec:
    """Make a `StepSpec` from a method's name, or from a dict with `method` and its options.

    The step gets each of the `shared` options that it accepts and has not set itself.
    """
    kind, options = _parse(step)
    return StepSpec.of(
        kind, **{k: v for k, v in shared.items() if k in keywords_for(kind)} | options
    )


def _parse(step: StepTable) -> tuple[type[Method], dict[str, Any]]:
    if isinstance(step, str):
        return methods.named(step), {}
    if not (isinstance(step, Mapping) and isinstance(step.get("method"), str)):
        raise OptionTypeError('A step must name its method, as in method = "minhash".')
    kind = methods.named(step["method"])
    options = {name: value for name, value in step.items() if name != "method"}
    reject_unknown(options, keywords_for(kind))
    return kind, options
