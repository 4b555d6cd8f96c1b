"""Text and source files, each of which is one document."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import IO, Self

import pyarrow as pa

from daskdedup.errors import DataError
from daskdedup.files.batch import Batch, Origin
from daskdedup.files.errors import NeedsOptionError
from daskdedup.files.formats.base import Format, Layout, Span, require_only
from daskdedup.files.formats.charsets import Charset, is_misread
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.storage.file import File
from daskdedup.files.storage.urls import escaped

MAX_BYTES = 256 * 2**20
SCHEMA = pa.schema({"path": pa.string(), "text": pa.string()})
SUFFIXES = (
    ".txt .text .md .markdown .mdx .rst .adoc .org .tex .html .htm .xml .srt .vtt "
    ".py .pyi .pyx .c .h .cc .cpp .cxx .hpp .cu .cs .java .kt .scala .go .rs .swift .m .js .jsx "
    ".mjs .ts .tsx .vue .css .php .rb .pl .lua .r .jl .hs .ml .ex .erl .clj .dart .zig .sh .sql"
)


@dataclass(frozen=True)
class Text(Format):
    encoding: str = "utf-8"
    # The file's bytes, once it has been read. Encoding its text again need not give the same ones:
    # cp932, for one, has two codes for hundreds of characters.
    original: bytes = field(default=b"", compare=False, repr=False)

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
            text = self.decode(data)
        except UnicodeError:
            text = "\0"
        if is_misread(text):
            raise NeedsOptionError(
                f"{file} is not text in the encoding {self.encoding}. Name the files' encoding "
                "with --encoding (encoding=), or leave it out with a glob such as '**/*.txt'."
            )
        origin = replace(origin, format=replace(self, original=data))
        yield Batch(pa.table([[escaped(origin.name)], [text]], schema=SCHEMA), origin)

    def decode(self, data: bytes) -> str:
        """The text of a file, of which a byte-order mark is no part."""
        codec, bom = Charset.of(self.encoding, data)
        return data[len(bom) :].decode(codec)

    def encode(self, text: str) -> bytes:
        """The original bytes if `text` is unedited, or else `text` encoded as the original was."""
        if text == self.decode(self.original):
            return self.original
        codec, bom = Charset.of(self.encoding, self.original)
        return bom + text.encode(codec)

    def omitted_columns(
        self, batch: Batch, target: Format, edited: Collection[str] | None
    ) -> Collection[str]:
        """A table of documents joins many folders' files, so it needs the folders' columns."""
        return batch.origin.folder_columns if target.name == self.name else ()

    def require_columns(self, names: Iterable[str], origin: Origin) -> None:
        require_only(names, ["text", "path"], origin, "A text file")

    def sink(self, stream: IO[bytes], origin: Origin) -> "TextSink":
        return TextSink(self, stream, dict(origin.rename).get("text", "text"))


@dataclass(frozen=True)
class TextSink:
    format: Text
    stream: IO[bytes]
    column: str

    def write(self, table: pa.Table) -> None:
        [text] = table[self.column].to_pylist()
        self.stream.write(self.format.encode(text))

    def close(self) -> None:
        pass
