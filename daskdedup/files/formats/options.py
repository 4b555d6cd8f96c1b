"""The options for reading CSV and text files, which do not state their encoding or dialect."""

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
        "What stands between the cells of CSV. By default a comma, or tab in a file named *.tsv.",
        metavar="CHARACTER",
    )
    quotes: bool | None = _option(
        None,
        "Whether quotation marks in CSV enclose cells, or are mere text. By default they enclose "
        "cells, but a file whose rows could be read either way is an error.",
    )
    header_line: int = _option(
        1, "The line of a CSV file that names its columns, below any title.", least=1, metavar="N"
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
