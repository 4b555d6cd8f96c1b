"""The options of a job. This file does not import Dask, as the commands' help is made from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

from daskdedup.errors import OptionError
from daskdedup.files import formats
from daskdedup.files.read.options import ReadOptions
from daskdedup.files.write.shards import ShardSize
from daskdedup.options import Options, option

_option = partial(option, section="Output")


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    """What a job writes besides the rows that it keeps, and how."""

    removed: str | PathLike[str] | None = _option(
        None,
        "Write the removed rows to this folder, as they were read.",
        metavar="FOLDER",
        common=True,
    )
    rejected: str | PathLike[str] | None = _option(
        None,
        "Write the records and files that cannot be read to this folder, with the reasons, and go "
        "on. Without it they are errors.",
        metavar="FOLDER",
    )
    explain: bool = _option(
        False, "Give the removed rows the columns dedup_step, dedup_match and dedup_similarity."
    )
    report: str | PathLike[str] | None = _option(
        None, "Write a page that shows what was removed.", metavar="FILE.html", common=True
    )
    summary: str | PathLike[str] | None = _option(
        None, "Save the run's counts as JSON.", metavar="FILE.json"
    )
    leaked_items: str | PathLike[str] | None = _option(
        None,
        "List each benchmark item that decontaminate found, in the format that the suffix gives.",
        metavar="FILE",
    )
    save_index: str | PathLike[str] | None = _option(
        None, "Store the keys of each step, for the index of later runs.", metavar="FOLDER"
    )
    count_column: str | None = _option(
        None,
        "Give each kept row this column, with the number of input rows that it stands for. If the "
        "input has the column, its values are the weights.",
        metavar="NAME",
    )
    breakdown: tuple[str, ...] = _option(
        (),
        "Count what each step removes for each value of this column, or with host:COLUMN for each "
        "host of its URLs.",
        metavar="COLUMN",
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
    overwrite: bool = _option(
        False, "Replace an earlier output, once the new one is complete.", common=True
    )
    dry_run: bool = _option(
        False,
        "Only count what would go. Write no rows and no index, but any other file that is named.",
        common=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shard_size is not None:
            ShardSize.of(self.shard_size)
        if self.explain and self.removed is None:
            raise OptionError("explain adds columns to the removed rows. Name a folder in removed.")


@dataclass(frozen=True, kw_only=True)
class JobOptions(OutputOptions, ReadOptions):
    """The options of a job as a whole: how its files are read, and what it writes."""

    select: tuple[str, ...] = option(
        (),
        "The columns to read and write, under their new names.",
        metavar="COLUMN",
        section="Input",
    )
    output: str | PathLike[str] | None = _option(
        None, "The folder for the rows that stay.", metavar="FOLDER", short="-o", common=True
    )


@dataclass(frozen=True, kw_only=True)
class AccessOptions(Options):
    """A job's work folder and credentials. A method's function takes them too, for a lazy frame."""

    work_dir: str | PathLike[str] | None = option(
        None, "Keep the keys in this folder, to reuse them.", metavar="FOLDER", section="Running"
    )
    storage_options: Mapping[str, Any] | None = option(
        None,
        "For fsspec, such as credentials or anon=true. On the command line, repeat it. A value "
        "may be JSON.",
        flag="storage-option",
        metavar="KEY=VALUE",
        section="Running",
    )
