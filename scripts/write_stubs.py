"""Write the stubs from which editors complete the keywords of the public functions.

At run time those keywords come from the options' declarations, which no editor executes. Run
`make generate` after changing an option. A test fails until you do.
"""

import inspect
import re
import subprocess
import sys
import textwrap
from importlib import import_module
from pathlib import Path

PACKAGES = "daskdedup.dataframe", "daskdedup.memory"
HEADER = """# Written by scripts/write_stubs.py.

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

from dask.dataframe import DataFrame

from daskdedup.config import TextNormConfig
"""


def definition(name, function):
    signature = re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Z])", "", str(inspect.signature(function)))
    body = f'r"""{inspect.getdoc(function)}\n"""'
    return f"def {name}{signature}:\n{textwrap.indent(body, '    ')}\n"


def stub(package):
    imports, definitions = [], []
    for name in package.__all__:
        value = getattr(package, name)
        if inspect.isfunction(value):
            definitions.append(definition(name, value))
        elif hasattr(value.__init__, "__signature__"):
            imports.append(f"from {value.__module__} import {name} as _{name}")
            members = f'"""{inspect.getdoc(value)}"""\n' + definition("__init__", value.__init__)
            definitions.append(f"class {name}(_{name}):\n{textwrap.indent(members, '    ')}")
        else:
            imports.append(f"from {value.__module__} import {name}")
    return "\n".join([HEADER, *imports, f"__all__ = {package.__all__}", *definitions])


def stubs():
    """The text of each stub, by its path."""
    for package in map(import_module, PACKAGES):
        path, text = Path(package.__file__).with_suffix(".pyi"), stub(package)
        for command in ["check", "--fix-only", "--select=I,F401"], ["format"]:
            ruff = [sys.executable, "-m", "ruff", *command, "-q", "--stdin-filename", path]
            text = subprocess.check_output(ruff, input=text, text=True)
        yield path, text


if __name__ == "__main__":
    for path, text in stubs():
        path.write_text(text)
