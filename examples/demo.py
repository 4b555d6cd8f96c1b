"""Removes near-duplicates from the docstrings of Python's standard library, with a report.

Usage: python examples/demo.py FOLDER
"""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import daskdedup.dataframe as dedup

SOURCES = "*.py", "asyncio/*.py", "email/*.py", "http/*.py", "logging/*.py", "unittest/*.py"
LEAST_CHARS = 80


def docstrings(node: ast.AST, name: str) -> Iterator[dict[str, str]]:
    """The docstring of each class and function within `node`, with its dotted name."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            if len(text := ast.get_docstring(child) or "") >= LEAST_CHARS:
                yield {"id": f"{name}.{child.name}", "text": text}
            yield from docstrings(child, f"{name}.{child.name}")


def standard_library() -> pa.Table:
    root, rows = Path(sysconfig.get_path("stdlib")), []
    for path in sorted(path for pattern in SOURCES for path in root.glob(pattern)):
        module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        rows += docstrings(ast.parse(path.read_bytes()), module)
    return pa.Table.from_pylist(rows)


def main(folder: Path) -> None:
    corpus, output, report = folder / "docstrings.parquet", folder / "clean", folder / "report.html"
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(standard_library(), corpus)

    docs = dedup.read_parquet(corpus)
    summary = dedup.write(dedup.minhash(docs), output, report=report, overwrite=True)
    print(f"Kept {summary['documents_out']:,} of {summary['documents_in']:,} docstrings.")

    marked = dedup.minhash(docs, mark=True).compute()
    for cluster in marked[marked.minhash_keep].nlargest(3, "minhash_cluster_size").itertuples():
        members = marked[marked.minhash_cluster_id == cluster.minhash_cluster_id]
        print(f"\nA cluster of {len(members)}: {cluster.text.splitlines()[0]}")
        for member in members.itertuples():
            print(f"  {'kept' if member.minhash_keep else 'removed':8}{member.id}")
    print(f"\nOutput: {output}\nReport: {report}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
