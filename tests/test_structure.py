"""The rules of docs/architecture.md that a reader of the code relies on."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "daskdedup"
TREES = {path: ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
FOLDERS = "text methods files inputs stored engine report memory dataframe datatrove cli"
ENGINE = "private shuffle graph scan run stages output"


def imports(path):
    for node in ast.walk(TREES[path]):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{each.name}".split(".") for each in node.names)
        elif isinstance(node, ast.Import):
            yield from (each.name.split(".") for each in node.names)


@pytest.mark.parametrize(("parent", "order"), [([], FOLDERS), (["engine"], ENGINE)])
def test_each_folder_imports_only_from_those_before_it(parent, order):
    order, depth = order.split(), 1 + len(parent)
    wrong = [
        f"{path.relative_to(PACKAGE)} imports {'.'.join(name)}"
        for place, folder in enumerate(order)
        for path in PACKAGE.joinpath(*parent, folder).rglob("*.py")
        for name in imports(path)
        if name[:depth] == ["daskdedup", *parent]
        and set(name[depth:][:1]) & set(order[place + 1 :])
    ]
    assert not wrong


def test_only_one_folder_imports_private_parts_of_dask():
    users = {
        path.parent
        for path in TREES
        for name in imports(path)
        if name[0] in ("dask", "distributed")
        and any(part.startswith("_") or part == "dask_expr" for part in name)
    }
    assert users == {PACKAGE / "engine/private"}


def test_no_two_classes_have_one_name():
    places = defaultdict(list)
    for path, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(str(path.relative_to(PACKAGE)))
    assert not {name: files for name, files in places.items() if len(files) > 1}
