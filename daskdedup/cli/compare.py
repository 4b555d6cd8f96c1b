"""The command that shows why two documents do or do not match."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from daskdedup.cli.commands import Command
from daskdedup.cli.options import declared, given
from daskdedup.dataframe.specs import COMPARE_OPTIONS
from daskdedup.errors import DataError
from daskdedup.files.errors import explained
from daskdedup.report.terminal import printable
from daskdedup.wording import clip, number, percent

if TYPE_CHECKING:
    from daskdedup.dataframe.comparing import Comparison

HELP = """Show how similar two documents are, and where they differ.
A and B are each a text file, a row as FILE:ROW, or else the text itself.

Rows count from 0, as --explain names them. The options are those of minhash.
"""
CONTEXT_CHARS, CHANGE_CHARS, DIFFERENCES_SHOWN = 30, 200, 20
# One word that has a suffix or a folder, or a name followed by a row. The group is the file.
PATH = re.compile(r"(\S*(?:\.[a-z]\w*|/[\w-]*)|(?:\S+|.+\.[a-z]\w*)(?=:))(?::\d+)?", re.A | re.I)


def _compare(a: str, b: str, **values: Any) -> None:
    from daskdedup.dataframe.comparing import Comparison

    options = given(values)
    documents = [_document(each, options.get("column") or ["text"]) for each in (a, b)]
    comparison = Comparison.of(*documents, **options)
    for letter, argument, document, shingles in zip(
        "AB", (a, b), documents, comparison.shingles, strict=True
    ):
        name = f'the text "{clip(argument, 50)}"' if document is argument else argument
        click.echo(printable(f"{letter}: {name}, with {number(shingles, 'shingle')}"))
    for line in (*_verdict(comparison), *_differences(*comparison.texts)):
        click.echo(printable(line))


compare = Command(
    "compare",
    callback=_compare,
    params=[click.Argument(["a"]), click.Argument(["b"]), *declared(COMPARE_OPTIONS)],
    help=HELP,
    example="compare news.jsonl:17 news.jsonl:40",
)


def _document(argument: str, columns: list[str]) -> Any:
    if os.path.isfile(argument):
        with explained(DataError, f"Cannot read {argument}", "Name a row as FILE:ROW, or UTF-8."):
            return Path(argument).read_text("utf-8-sig")
    if (row := re.fullmatch(r"(.+):(\d+)", argument)) and os.path.isfile(row[1]):
        return _row(row[1], int(row[2]), list(columns))
    if path := PATH.fullmatch(argument):
        raise DataError(
            f"There is no file {path[1]}. Name a local file, or a row of one as FILE:ROW. To "
            "compare this as a text, end it with a space."
        )
    return argument


def _row(file: str, row: int, columns: list[str]) -> dict[str, Any]:
    from daskdedup.files.read.reading import open_corpus
    from daskdedup.inputs.columns import Column

    corpus, read = open_corpus(file, records=columns), 0
    names = list({each.path[0] for each in Column.find_all(columns, corpus.schema, "column")})
    for batch in (batch for partition in corpus.partitions for batch in partition.read(names)):
        if row < read + len(batch.table):
            return dict(batch.table.slice(row - read, 1).to_pylist()[0])
        read += len(batch.table)
    raise DataError(f"{file} has {number(read, 'row')}, which count from 0. It has no row {row}.")


def _verdict(comparison: "Comparison") -> Iterator[str]:
    method, similarity = comparison.method, comparison.similarity
    shown = f"{similarity:.3f}" if similarity < 0.9995 or similarity == 1 else "over 0.999"
    if method.verify:
        side = "reaches" if similarity >= (method.threshold or 0) else "is under"
        yield f"Similarity: {shown}, which {side} the threshold of {method.threshold}."
    else:
        yield f"Similarity: {shown}. These options do not check it."
    if similarity < comparison.whole_similarity:
        whole = f"{comparison.whole_similarity:.3f}"
        yield f"That is the least similar column or side of a chat. The whole rows have {whole}."
    if not all(comparison.shingles):
        fate = "matches only an identical text" if method.verify else "matches nothing"
        yield f"A text of under {number(method.config.n_grams, 'word')} {fate}."
        return
    shares = number(comparison.shared_buckets, "bucket") if comparison.shared_buckets else "none"
    yield (
        f"The chance that such a pair shares a bucket is "
        f"{percent(comparison.chance)}. These two share {shares}."
    )
    similar = method.verify and similarity >= (method.threshold or 0)
    if similar and comparison.shared_buckets and len(set(comparison.texts)) > 1:
        yield (
            "A job may still keep both, since it compares each with the first document of a "
            "bucket, which may be a third one."
        )


def _differences(a: str, b: str) -> Iterator[str]:
    from daskdedup.report.differences import differences

    yield "The texts are identical." if a == b else "Differences, as [-only in A-]{+only in B+}:"
    stretches = iter(differences(a, b))
    before, shown = "", 0
    for left, right in stretches:
        if left == right:
            before = left
            continue
        if (shown := shown + 1) > DIFFERENCES_SHOWN:
            yield "  and more"
            return
        after = next(stretches, ("", ""))[0]
        removed = f"[-{clip(left, CHANGE_CHARS)}-]" * bool(left)
        added = f"{{+{clip(right, CHANGE_CHARS)}+}}" * bool(right)
        yield f"  {before[-CONTEXT_CHARS:]}{removed}{added}{after[:CONTEXT_CHARS]}"
        before = after
