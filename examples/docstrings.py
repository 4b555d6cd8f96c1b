"""Writes a small real corpus to try things on: the docstrings of Python's standard library.

Usage: python examples/docstrings.py [FOLDER]
"""

import ast
import json
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

SOURCES = {
    "modules": "*.py",
    **{name: f"{name}/*.py" for name in ("asyncio", "email", "http", "logging", "unittest")},
}
LEAST_CHARS = 80


def docstrings(node: ast.AST, name: str) -> Iterator[dict[str, str]]:
    """The docstring of each class and function within `node`, with its dotted name."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            if len(text := ast.get_docstring(child) or "") >= LEAST_CHARS:
                yield {"id": f"{name}.{child.name}", "text": text}
            yield from docstrings(child, f"{name}.{child.name}")


def write_corpus(folder: Path) -> int:
    """Write a JSON Lines file for each of `SOURCES`, and count the documents."""
    root, count = Path(sysconfig.get_path("stdlib")), 0
    folder.mkdir(parents=True, exist_ok=True)
    for name, pattern in SOURCES.items():
        rows = []
        for path in sorted(root.glob(pattern)):
            module = ".".join(path.relative_to(root).with_suffix("").parts)
            rows += docstrings(ast.parse(path.read_bytes()), module.removesuffix(".__init__"))
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        count += len(rows)
    return count


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else "docstrings")
    print(f"Wrote {write_corpus(folder):,} documents to {folder}/")
