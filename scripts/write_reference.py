"""Write the manual's reference pages from the declarations of the options and the functions.

Run `make generate` after changing one. A test fails until you do.
"""

import inspect
import textwrap
from collections import defaultdict
from pathlib import Path

import daskdedup
import daskdedup.dataframe
from daskdedup.cli.compute import Compute
from daskdedup.dataframe.options import JobOptions
from daskdedup.dataframe.specs import options_for
from daskdedup.methods import METHODS
from daskdedup.options import SECTIONS, Options, options_of

DOCS = Path(__file__).parent.parent / "docs"
HEADER = "<!-- Written by scripts/write_reference.py. -->"
COLUMNS = "Keyword", "Command line", "Default", "Meaning"


def table(columns, rows):
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |" for line in lines)


def row(option):
    name, _, default, spec = option
    flag = f"--{spec.flag or name.replace('_', '-')} {spec.metavar or ''}".strip()
    choices = f" Takes {' or '.join(f'`{each}`' for each in spec.choices)}." if spec.choices else ""
    default = "" if default in (None, ()) else f"`{default!r}`"
    return f"`{name}`", f"`{flag}`", default, spec.help + choices


def prose(value):
    """A docstring without its parameters, which the page of options has."""
    return (inspect.getdoc(value) or "").split("Parameters\n---")[0].strip()


def options_page():
    owners = defaultdict(list)
    for name, kind in METHODS.items():
        for option in options_for(kind):
            owners[option.spec.section, row(option)].append(name)

    yield "# Options"
    yield (
        "Each option is a keyword in Python, a key in a recipe, and an option of the command. "
        "One that is `True` or `False` is turned on with `--NAME` and off with `--no-NAME`. "
        "[The methods](methods.md) explains how they work together."
    )
    for name, kind in METHODS.items():
        yield f"## {name}\n\n{prose(kind)}"
        if own := [cells for (_, cells), names in owners.items() if names == [name]]:
            yield table(COLUMNS, own)
        for preset, values in kind.presets.items():
            settings = ", ".join(f"`{key}={value!r}`" for key, value in values.items())
            yield f"The preset `{preset}` sets {settings}."

    yield "## Options of several methods"
    for section in SECTIONS:
        shared = [
            (*cells, "all" if len(names) == len(METHODS) else ", ".join(names))
            for (heading, cells), names in owners.items()
            if heading == section and len(names) > 1
        ]
        if shared:
            yield f"### {section}\n\n{table((*COLUMNS, 'Methods'), shared)}"

    yield "## Options of a job"
    yield "The commands and `Job` take these. `write` takes those that concern the output."
    yield table(COLUMNS, map(row, options_of(JobOptions)))
    yield "## Where a command runs"
    yield "Only the commands have these. In Python, start a Dask `Client` for a cluster."
    yield table(COLUMNS[1:], [row(each)[1:] for each in options_of(Compute)])


def call(name, function):
    """How it is called: its parameters and their defaults, without types."""
    signature = inspect.signature(function)
    plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    plain = [each for each in plain if each.name != "self"]
    return f"{name}{inspect.Signature(plain)}"


def entry(name, value):
    yield f"### {name}"
    if not (isinstance(value, type) and issubclass(value, BaseException)):
        yield f"```text\n{textwrap.fill(call(name, value), 92, subsequent_indent='    ')}\n```"
    if not prose(value).startswith(f"{name}("):  # what a named tuple has in place of a docstring
        yield prose(value)
    if isinstance(value, type) and not issubclass(value, Options | tuple | BaseException):
        members = inspect.getmembers(value, inspect.isfunction)
        rows = [(f"`{call(n, m)}`", " ".join(prose(m).split())) for n, m in members if n[0] != "_"]
        if rows := [each for each in rows if each[1]]:
            yield table(("Method", "Does"), rows)


def api_page():
    yield "# Functions and classes"
    yield "The page of [options](options.md) says what each keyword means."
    for package in daskdedup.dataframe, daskdedup:
        yield f"## {package.__name__}"
        values = {name: getattr(package, name) for name in package.__all__}
        if package is daskdedup:  # which has the names of daskdedup.dataframe too
            values = {k: v for k, v in values.items() if k not in daskdedup.dataframe.__all__}
        for name in sorted(values, key=lambda name: (isinstance(values[name], type), name)):
            if callable(values[name]):
                yield from entry(name, values[name])


def pages():
    """The text of each page, by its path."""
    for name, parts in ("options.md", options_page()), ("api.md", api_page()):
        yield DOCS / name, "\n\n".join([HEADER, *filter(None, parts)]) + "\n"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text)
