"""Runs three methods on the docstrings of Python's standard library, and explains a removal.

Usage: python examples/demo.py FOLDER
"""

import sys
from pathlib import Path
from textwrap import indent

from docstrings import write_corpus

import daskdedup as dedup


def main(folder: Path) -> None:
    corpus, removed, report = folder / "docstrings", folder / "removed", folder / "report.html"
    write_corpus(corpus)

    docs = dedup.read(corpus)
    docs = dedup.exact(docs, id_column="id")
    docs = dedup.minhash(docs, id_column="id")
    docs = dedup.substrings(docs, min_bytes=200)
    summary = dedup.write(
        docs, folder / "clean", removed=removed, explain=True, report=report, overwrite=True
    )
    print(summary)

    rows = dedup.read(removed).compute()
    row = rows[rows.dedup_step == "minhash"].nsmallest(1, "dedup_similarity").iloc[0]
    kept = dedup.read(corpus).compute().set_index("id").text
    print(f"\nThe least similar pair: minhash removed {row.id},\n\n{indent(row.text, '    ')}\n")
    print(f"because it is {row.dedup_similarity:.0%} similar to {row.dedup_match}, which stays:")
    print(f"\n{indent(kept[row.dedup_match], '    ')}\n\nOpen {report} for more.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
