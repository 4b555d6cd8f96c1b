"""Text and source files, each of which is one document."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import IO, Self

import pyarrow as pa

from daskdedup.errors import DataError, OptionError
from daskdedup.files.batch import Batch, Origin
from daskdedup.files.file import File
from daskdedup.files.formats.base import Format, Layout, Span
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.urls import escaped

MAX_BYTES = 256 * 2**20
BOM = "\ufeff"
SCHEMA = pa.schema({"path": pa.string(), "text": pa.string()})
SUFFIXES = (
    ".txt .text .md .markdown .mdx .rst .adoc .org .tex .html .htm .xml .srt .vtt "
    ".py .pyi .pyx .c .h .cc .cpp .cxx .hpp .cu .cs .java .kt .scala .go .rs .swift .m .js .jsx "
    ".mjs .ts .tsx .vue .css .php .rb .pl .lua .r .jl .hs .ml .ex .erl .clj .dart .zig .sh .sql"
)


@dataclass(frozen=True)
class Text(Format):
    encoding: str = "utf-8"
    bom: str = ""  # no part of the text, but written again

    name = "text"
    title = "text"
    suffixes = tuple(SUFFIXES.split())
    counts_rows = True
    takes_others = False
    one_document = True

    def configured(self, file: File, options: TextOptions) -> Self:
        return replace(self, encoding=options.encoding)

    def inspect(self, file: File) -> Layout:
        if file.size > MAX_BYTES:
            raise DataError(
                f"{file} would be one document, and the limit for that is {MAX_BYTES >> 20} MB. "
                "Split it, or leave it out."
            )
        return Layout([Span(0, 1, 1, file.size)], SCHEMA)

    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        with file.unchanged() as stream:
            data = stream.read()
        try:
            text = data.decode(self.encoding)
        except UnicodeError:
            text = "\0"
        if "\0" in text:  # as in binary files, and in UTF-16 that is taken for UTF-8
            raise DataError(
                f"{file} is not text in the encoding {self.encoding}. Name the files' encoding "
                "with --encoding (encoding=), or leave it out with a glob such as '**/*.txt'."
            )
        if text.startswith(BOM):
            text, origin = text[1:], replace(origin, format=replace(self, bom=BOM))
        yield Batch(pa.table([[escaped(origin.name)], [text]], schema=SCHEMA), origin)

    def check_columns(self, names: Collection[str], origin: Origin) -> None:
        path, text = (dict(origin.rename).get(name, name) for name in SCHEMA.names)
        others = [name for name in names if name not in (path, text)]
        if others or text not in names:
            cause = f"has no place for the column {others[0]!r}" if others else f"needs {text!r}"
            raise OptionError(
                f"A text file {cause}. Write a table of the documents with --format parquet or "
                "--format jsonl (format=)."
            )

    def sink(self, stream: IO[bytes], origin: Origin) -> "TextSink":
        return TextSink(self, stream, dict(origin.rename).get("text", "text"))


@dataclass(frozen=True)
class TextSink:
    format: Text
    stream: IO[bytes]
    column: str

    def write(self, table: pa.Table) -> None:
        [text] = table[self.column].to_pylist()
        self.stream.write((self.format.bom + text).encode(self.format.encoding))

    def close(self) -> None:
        pass
