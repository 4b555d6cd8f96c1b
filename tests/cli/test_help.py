import re
import shlex
from dataclasses import make_dataclass

import click
import pytest
from click.testing import CliRunner

from daskdedup.cli import daskdedup
from daskdedup.methods import METHODS, Method, option

COMMANDS = ["", *METHODS, *daskdedup.commands]


def shown(line, columns=80):
    # On a terminal, click leaves two columns free.
    result = CliRunner().invoke(daskdedup, line.split(), terminal_width=columns - 2)
    assert result.exit_code == 0
    return result.output


def flags_in(help):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", help, re.MULTILINE)


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize(("columns", "most_lines"), [(80, 30), (100, 24)])
def test_the_short_help_fits_a_screen(name, columns, most_lines):
    lines = shown(f"{name} -h", columns).splitlines()
    assert len(lines) <= most_lines and max(map(len, lines)) <= columns
    assert "--help" in lines[-1]


@pytest.mark.parametrize("name", COMMANDS)
def test_both_helps_have_an_example_that_the_command_accepts(name):
    [example] = re.findall(r"Example:\n  daskdedup (.*)", shown(f"{name} -h"))
    assert f"Example:\n  daskdedup {example}\n" in shown(f"{name} --help")
    called, *arguments = shlex.split(example)
    assert called == name or not name
    daskdedup.get_command(click.Context(daskdedup), called).make_context(called, arguments)


def test_the_short_help_has_the_common_options_with_their_defaults():
    brief, full = shown("minhash -h", 100), shown("minhash --help")
    assert {"--output", "--column", "--threshold", "--report"} < set(flags_in(brief))
    assert "--n-grams" in set(flags_in(full)) - set(flags_in(brief))
    assert "for a removal.  [default: 0.7]" in brief and "--no-overwrite" not in brief


@pytest.mark.parametrize(("common", "expected"), [("", "ab"), ("e", "e")])
def test_a_method_that_marks_no_option_as_common_shows_its_first(monkeypatch, common, expected):
    fields = [(name, int, option(1, "A size. More.", common=name in common)) for name in "abcde"]
    namespace = {"name": "sizes", "__doc__": "Remove by size."}
    kind = make_dataclass("Sizes", fields, bases=(Method,), namespace=namespace, frozen=True)
    monkeypatch.setitem(METHODS, "sizes", kind)
    assert "".join(re.findall(r"--(\w) INTEGER +A size\.  \[", shown("sizes -h"))) == expected
