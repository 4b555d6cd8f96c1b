"""The options for reading that a job's input shares with `against` and the benchmarks."""

from collections.abc import Mapping
from dataclasses import dataclass

from daskdedup.files import formats
from daskdedup.files.formats.options import TextOptions
from daskdedup.options import option


@dataclass(frozen=True, kw_only=True)
class ReadOptions(TextOptions):
    input_format: str | None = option(
        None,
        "The files' format, where their names do not tell it. With text, each file is a document, "
        "and with lines each line.",
        choices=formats.FORMATS,
        section="Input",
    )
    rename: Mapping[str, str] | None = option(
        None,
        "Give a column another name, in the files that have it.",
        metavar="OLD=NEW",
        section="Input",
    )
