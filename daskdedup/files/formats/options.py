"""The options for reading text formats, whose files do not state their encoding or layout."""

from dataclasses import dataclass
from functools import partial

from daskdedup.errors import OptionError
from daskdedup.options import Options, option

_option = partial(option, section="Input")


@dataclass(frozen=True, kw_only=True)
class TextOptions(Options):
    encoding: str = _option(
        "utf-8", "The encoding of CSV and text files, such as cp1252 or utf-16.", metavar="NAME"
    )
    separator: str | None = _option(
        None,
        "What stands between the cells of CSV. By default a comma, a semicolon, a tab or a bar, "
        "whichever makes a table of the file.",
        metavar="CHARACTER",
    )
    quotes: bool | None = _option(
        None,
        "Whether quotation marks in CSV enclose cells, or are mere text. By default they enclose "
        "cells, but a file whose rows could be read either way is an error.",
    )
    header_line: int | None = _option(
        None,
        "The line of a CSV file that names its columns. By default the first below any title. "
        "With 0 there is none, and the columns are 0, 1 and so on.",
        least=0,
        metavar="N",
    )
    field: str | None = _option(
        None,
        "The field that holds the records, in a JSON file that is one object. It may be a dotted "
        "path.",
        metavar="NAME",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise OptionError(
                f"separator must be one character, such as ';', or tab, not {self.separator!r}."
            )
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise OptionError(
                f"encoding must be one that Python knows, such as cp1252, not {self.encoding!r}."
            ) from None
