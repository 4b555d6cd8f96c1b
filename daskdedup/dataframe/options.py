"""The options of a job. This file loads no Dask, since the command's help is made from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from os import PathLike

from daskdedup.errors import OptionError
from daskdedup.files import formats
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.shards import ShardSize
from daskdedup.methods.tokenizing import Tokenizing
from daskdedup.options import Options, option

_option = partial(option, section="Output")


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    """What a job writes besides the rows that it keeps, and how."""

    removed: str | PathLike[str] | None = _option(
        None, "Write the removed rows to this folder, as they were read.", metavar="FOLDER"
    )
    explain: bool = _option(
        False, "Give the removed rows the columns dedup_step, dedup_match and dedup_similarity."
    )
    report: str | PathLike[str] | None = _option(
        None, "Write a page that shows what was removed.", metavar="FILE.html"
    )
    summary: str | PathLike[str] | None = _option(
        None, "Save the run's counts as JSON.", metavar="FILE.json"
    )
    save_index: str | PathLike[str] | None = _option(
        None, "Store the keys of the last method, for the index of later runs.", metavar="FOLDER"
    )
    format: str | None = _option(
        None, "Convert the output. By default each file keeps its format.", choices=formats.FORMATS
    )
    compression: str | None = _option(
        None, "The output's codec. By default it follows the input's.", choices=formats.codecs()
    )
    shard_size: str | int | None = _option(
        None,
        "Write even shards in place of the input's files, each with at most this many rows, or "
        "with this much uncompressed data, such as 500MB.",
        metavar="ROWS|SIZE",
    )
    overwrite: bool = _option(False, "Replace an earlier output, once the new one is complete.")
    dry_run: bool = _option(
        False, "Decide and count. Write no rows and no index, but any report and summary."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shard_size is not None:
            ShardSize.of(self.shard_size)
        if self.explain and self.removed is None:
            raise OptionError("explain adds columns to the removed rows. Name a folder in removed.")


@dataclass(frozen=True, kw_only=True)
class JobOptions(OutputOptions, TextOptions):
    input_format: str | None = option(
        None,
        "The files' format, where their names do not tell it. With text, each file is a document.",
        choices=formats.FORMATS,
        section="Input",
    )
    select: tuple[str, ...] = option(
        (),
        "The columns to read and write, under their new names.",
        metavar="COLUMN",
        section="Input",
    )
    rename: Mapping[str, str] | None = option(
        None,
        "Give a column another name, in the files that have it.",
        metavar="OLD=NEW",
        section="Input",
    )
    output: str | PathLike[str] | None = _option(
        None, "The folder for the rows that stay.", metavar="FOLDER", short="-o"
    )


SHARED: type[Options] = Tokenizing  # a job hands these options to each step that has and lacks them
