"""An option is declared once, and shows wherever a user looks for it."""

import inspect
import runpy
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from datatrove.pipeline.dedup import minhash

import daskdedup
import daskdedup.dataframe as dedup
from daskdedup import errors
from daskdedup.cli import daskdedup as command
from daskdedup.config import MinhashConfig
from daskdedup.methods import METHODS
from daskdedup.options import Options, option, options_of, resolve

PUBLIC = [getattr(package, name) for package in (daskdedup, dedup) for name in package.__all__]
CALLS = [each for each in PUBLIC if inspect.isfunction(each)] + [
    each.__init__
    for each in PUBLIC
    if isinstance(each, type) and each.__name__.endswith(("Dedup", "Job"))
]


@pytest.mark.parametrize("function", CALLS, ids=lambda each: each.__qualname__)
def test_help_names_and_explains_every_keyword(function):
    for name, parameter in inspect.signature(function).parameters.items():
        if name != "self":
            assert f"`{name}`" in function.__doc__ or f"\n{name}" in function.__doc__, name
            assert parameter.kind != parameter.VAR_KEYWORD or function is dedup.write_index


@pytest.mark.parametrize("name", list(METHODS))
def test_a_function_and_a_command_have_each_option_of_their_method(name):
    printed = CliRunner().invoke(command, [name, "--help"]).output
    for each in options_of(METHODS[name]):
        assert each.name in inspect.signature(getattr(dedup, name)).parameters
        assert f"--{each.spec.flag or each.name.replace('_', '-')}" in printed
    assert printed.index("\nInput:") < printed.index("\nMethod:") < printed.index("\nRunning:")


def test_the_stages_of_datatrove_stand_apart_in_the_help():
    ours, _, theirs = CliRunner().invoke(command, ["--help"]).output.partition("MinHash stages")
    assert ("  run " in ours, "  signatures " in ours, "  signatures " in theirs) == (
        True,
        False,
        True,
    )


def test_the_stubs_for_editors_are_up_to_date():
    stubs = runpy.run_path(Path(__file__).parents[1] / "scripts/write_stubs.py")["stubs"]
    for path, text in stubs():
        assert path.read_text() == text, "Run `make generate`."


def test_a_new_field_leaves_datatroves_config_acceptable():
    @dataclass(frozen=True)
    class Later(MinhashConfig):
        share: float = option(0.5, "A new option.")

    assert resolve(Later, minhash.MinhashConfig(n_grams=3)) == Later(n_grams=3)


@pytest.mark.parametrize(
    ("value", "result"),
    [
        (1, 1.0),
        (0.25, 0.25),
        (0, "above 0"),
        (1.5, "at most 1"),
        (float("nan"), "above 0"),
        ("1", "float"),
        (True, "float"),
    ],
)
def test_a_float_is_held_to_its_bounds(value, result):
    @dataclass(frozen=True)
    class Bounded(Options):
        share: float = option(0.5, "A share.", above=0, most=1)

    if isinstance(result, float):
        assert repr(Bounded(value).share) == repr(result)
    else:
        with pytest.raises(daskdedup.DedupError, match=f"share must be.* {result}"):
            Bounded(value)


def test_every_error_class_is_exported():
    classes = {
        name
        for name, each in vars(errors).items()
        if getattr(each, "__module__", "") == errors.__name__ and isinstance(each, type)
    }
    assert classes <= set(daskdedup.__all__)
