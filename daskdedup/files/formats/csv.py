"""Reads CSV and TSV, in which every value is a string. `csv_sink` writes them.

It uses Python's parser, which refuses broken quoting. Arrow's would drop the quotation marks of
`"Hi," she said`, and take all that follows an unclosed one for a single cell.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from math import inf
from typing import IO, Any, Self

import pyarrow as pa

from daskdedup.errors import DataError
from daskdedup.files.batch import RECORD, Batch, Origin
from daskdedup.files.errors import NeedsOptionError
from daskdedup.files.formats import csv_lines
from daskdedup.files.formats.base import Format, Layout, Span, estimate
from daskdedup.files.formats.charsets import Charset, is_misread, needs_bom
from daskdedup.files.formats.csv_lines import MAX_CELL, NO_LINES, Lines
from daskdedup.files.formats.csv_quotes import QuotingCheck
from daskdedup.files.formats.csv_sink import CsvSink, plain_csv
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.sizes import FileSizes
from daskdedup.files.storage.file import HEAD_BYTES, File
from daskdedup.files.tables import no_columns

TRIAL_ROWS = 20  # read before the job, so that a wrong option does not show as a missing column


# A row: the number of its first line, its cells, and its lines as they are in the file. It is a
# plain tuple because a class would slow down files of short rows by a tenth.
Row = tuple[int, list[str], Lines]


@dataclass(frozen=True)
class Csv(Format):
    """The fields describe one file's dialect and header, once `configured` has read them."""

    options: TextOptions = TextOptions()
    codec: str = "utf-8"  # which neither reads nor writes a byte-order mark
    bom: bytes = field(default=b"", compare=False)  # files that differ in it may share a shard
    above: Lines = NO_LINES  # the lines above the header, such as a title
    header: str = ""  # as in the file, with its line ending
    header_data: bytes = b""  # its bytes, if encoding `header` would not give them

    name = "csv"
    title = "CSV"
    suffixes = (".csv", ".tsv")
    compressible = True
    has_types = False
    keeps_records = True
    takes_others = False

    def configured(self, file: File, options: TextOptions) -> Self:
        tabs = re.search(r"\.tsv(\.\w+)?$", file.location.name, re.IGNORECASE)
        separator = options.separator or ("\t" if tabs else ",")
        codec, bom = Charset.of(options.encoding, start := next(file.head(), b""))
        if start and not bom and needs_bom(options.encoding):
            raise NeedsOptionError(
                f"{file} does not start with the byte-order mark of {options.encoding}. Name its "
                "byte order, as in --encoding utf-16-le or utf-16-be (encoding=), or its encoding "
                "if that is another."
            )
        format = replace(self, options=replace(options, separator=separator), codec=codec, bom=bom)
        above: list[Lines] = []
        rows = format._rows(file, above, HEAD_BYTES)
        if (header := next(rows, None)) is None:
            return format
        _, names, (text, data) = header
        format = replace(
            format, above=csv_lines.joined(above, codec), header=text, header_data=data
        )
        others = [each for each in ";\t|," if each in text and each != separator]
        if others and len(names) == 1 and options.separator is None:
            shown = "tab" if others[0] == "\t" else repr(others[0])
            raise NeedsOptionError(
                f"{file} has the single column {names[0][:60]!r}. If another character "
                f"separates its cells, name that, as in --separator {shown} (separator=)."
            )
        for name, uses in Counter(filter(None, names)).items():
            if uses > 1:
                raise DataError(f"{file} has two columns named {name!r}. Rename one of them.")
        list(format._validated(file, islice(rows, TRIAL_ROWS)))
        return format

    def inspect(self, file: File) -> Layout:
        """A line break may lie within a cell, so a file cannot be split."""
        whole = estimate(file, b"\n", 0)[1] if self.header else Span(0, 0, 0, 0)
        return Layout([whole], pa.schema((name, pa.string()) for name in self.columns()))

    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        columns = self.columns()
        every = self._validated(file, islice(self._rows(file, []), 1, None))
        for rows in _batched(every, file.sizes):
            table = no_columns(len(rows))
            for name in schema.names:
                if name == RECORD:
                    values = csv_lines.to_records(lines for _, _, lines in rows)
                    table = table.append_column(name, values)
                elif (index := columns.get(name)) is not None:
                    values = pa.array([cells[index] or None for _, cells, _ in rows], pa.string())
                    table = table.append_column(name, values)
            yield Batch(table, origin, partial(_place, [line for line, _, _ in rows]))

    def sink(self, stream: IO[bytes], origin: Origin) -> CsvSink:
        return CsvSink(self, stream, origin)

    def write_table(self, table: pa.Table, stream: IO[bytes], origin: Origin) -> None:
        stream.write(plain_csv(table, "\t" if origin.suffix.lower().startswith(".tsv") else ","))

    def split(self, lines: Iterable[str]) -> Any:
        """A `csv.reader` of these lines, in this file's dialect."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
        return csv.reader(lines, strict=True, **self.dialect)

    @property
    def dialect(self) -> dict[str, Any]:
        plain = {"quoting": csv.QUOTE_NONE, "quotechar": None}
        return {"delimiter": self.options.separator} | (
            plain if self.options.quotes is False else {}
        )

    @property
    def names(self) -> list[str]:
        return next(self.split([self.header]), [])

    def columns(self) -> dict[str, int]:
        """The position of each column among a row's cells, by its name.

        The first column may have the name "", as pandas writes its index. Any other column without
        a name is left out, and must be empty.
        """
        return {name: index for index, name in enumerate(self.names) if name or not index}

    def _rows(self, file: File, above: list[Lines], stop: float = inf) -> Iterator[Row]:
        """The header and the rows, from `_parse`. At the end, raise if the quoting is in doubt."""
        check = QuotingCheck(self.dialect["delimiter"]) if self.options.quotes is None else None
        yield from self._parse(file, above, stop, check)
        if check and (lines := check.doubtful_lines):
            raise NeedsOptionError(
                f"{file}, line {lines[0]}: a quotation mark opens there and closes on line "
                f"{lines[-1]}. That could be one row with line breaks in a cell, or a row on each "
                "line, and nothing else in the file shows which. If its quotation marks are mere "
                "text, pass --no-quotes (quotes=False). If they enclose cells, pass --quotes "
                "(quotes=True)."
            )

    def _parse(
        self, file: File, above: list[Lines], stop: float, check: QuotingCheck | None
    ) -> Iterator[Row]:
        """The header, and then the rows that are not empty.

        The lines above the header are appended to `above`. A remote file is fetched ahead as far as
        the byte `stop`.
        """
        taken: list[Lines] = []  # the lines of the current row
        line, started = 1, False

        def lines(stream: IO[bytes]) -> Iterator[str]:
            rest = csv_lines.read_lines(stream, self.codec)
            first = list(islice(rest, 1))
            if first and is_misread(first[0][0]):
                raise UnicodeError
            every = chain(first, rest)
            for each in islice(every, self.options.header_line - 1):
                above.append(each)
                yield ""  # so that the reader counts the line, and does not parse it
            for each in every:
                taken.append(each)
                yield each[0]

        with file.decompressed(0, stop) as stream:
            stream.read(len(self.bom))
            reader = self.split(lines(stream))
            try:
                for cells in reader:
                    source = taken[0] if len(taken) == 1 else csv_lines.joined(taken, self.codec)
                    text = source[0]
                    if any(cells) if len(cells) > 1 else text.strip():
                        if check and ('"' in text or not started):
                            check.add(line, cells, text)
                        started = True
                        yield line, cells, source
                    elif not started:
                        above += taken
                    taken.clear()
                    line = reader.line_num + 1
            except UnicodeError:
                raise NeedsOptionError(
                    f"{file} is not in the encoding {self.options.encoding}, at line {line} or "
                    "soon after. Name its encoding with --encoding (encoding=): Excel saves CSV "
                    "as cp1252 in Western languages, and Unicode text as utf-16."
                ) from None
            except csv.Error as error:
                raise NeedsOptionError(
                    f"{file}, line {line}: a quotation mark does not enclose a whole cell, or a "
                    f"cell has over {MAX_CELL >> 20} MB ({str(error).expandtabs(1)}). If this "
                    "file's quotation marks are mere text, pass --no-quotes (quotes=False). If "
                    f"{self.options.separator!r} is not what separates its cells, pass "
                    "--separator (separator=). Otherwise repair that row."
                ) from None

    def _validated(self, file: File, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows. Raises at one with too few cells, or a value in a column without a name."""
        names, used = self.names, set(self.columns().values())
        width, blank = max(used, default=0) + 1, set(range(len(names))) - used
        for row in rows:
            line, cells, (text, _) = row
            if len(cells) < width:
                cause = f"has only {len(cells)} of {width} cells"
            elif (blank or len(cells) > width) and any(
                cell for index, cell in enumerate(cells) if index not in used
            ):
                cause = "has a value in a column without a name"
            else:
                yield row
                continue
            quoted = self.options.quotes is not False and '"' in text
            mere_text = "If quotation marks are mere text, pass --no-quotes (quotes=False). "
            raise NeedsOptionError(
                f"{file}, line {line} {cause}, given the header "
                f"{self.header.strip()[:60]!r}. If that is a title, give the header's line "
                f"with --header-line (header_line=). If {self.options.separator!r} is not what "
                "separates the cells, pass --separator (separator=). "
                f"{mere_text if quoted else ''}Otherwise repair that row."
            )


def _batched(rows: Iterable[Row], sizes: FileSizes) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    # Until the batch is a table, each row is in memory as its line, its cells and its columns.
    most_bytes, most_rows = sizes.batch_bytes // 4, sizes.batch_rows
    for row in rows:
        batch.append(row)
        _, cells, (text, _) = row
        size += len(text) + 32 * len(cells)
        if size >= most_bytes or len(batch) == most_rows:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _place(lines: Sequence[int], row: int) -> str:
    return f"line {lines[row]}"
