"""In which format, with which codec and under which name rows are written."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import pyarrow as pa

from daskdedup.errors import OptionError
from daskdedup.files import formats
from daskdedup.files.batch import Batch, Origin
from daskdedup.files.formats import FileType, Format
from daskdedup.files.storage.compression import SUFFIXES, UNCOMPRESSED, codec_suffix
from daskdedup.files.storage.location import Location


@dataclass(frozen=True)
class Conversion:
    """The format and the codec that the user chose for the output. None keeps the input's."""

    format: Format | None = None
    compression: str | None = None
    schema: pa.Schema | None = None  # its metadata is written with rows that come from no file
    edited: Collection[str] | None = None  # the input's columns that may have changed, if known

    def origin(self, origin: Origin) -> Origin:
        """The origin, with the name, format and codec of the file that its rows are written to."""
        format, source = self.format or origin.format or formats.DEFAULT, origin.format
        if source is None:
            origin = replace(origin, format=format, suffix=format.suffixes[0], schema=self.schema)
        elif format.name != source.name:
            compression = None if format.compressible else origin.compression
            origin = replace(
                origin, format=format, suffix=format.suffixes[0], compression=compression
            )
            if source.one_document:  # many documents share a file, which is named after the first
                origin = replace(origin, name=f"documents-{origin.number:09}", folder_columns=())
        if self.compression is None or not format.compressible:
            return replace(origin, codec=self.compression)
        suffix = origin.suffix.removesuffix(codec_suffix(origin.suffix)) or format.suffixes[0]
        codec = None if self.compression == UNCOMPRESSED else self.compression
        return replace(
            origin, suffix=suffix + SUFFIXES.get(self.compression, ""), compression=codec
        )

    def table(self, batch: Batch) -> pa.Table:
        """The columns of a batch that go into its file."""
        table, source = batch.table, batch.origin.format
        if source is None:
            return table
        omitted = source.omitted_columns(batch, self.format or source, self.edited)
        return table.drop_columns([name for name in table.column_names if name in omitted])

    def validate(self, origins: Collection[Origin], folder: Location, sharded: bool) -> None:
        """Raise before the job if rows from `origins` cannot be written as the user asked."""
        for origin in origins:
            source, format = origin.format, self.format
            if format and not format.takes_others and not (source and source.name == format.name):
                raise OptionError(
                    f"The format {format.name} is written only for input in it, and not for "
                    f"{origin.path or 'a frame'}. Choose another --format (format=)."
                )
        written = {format for each in origins if (format := self.origin(each).format)}
        used = {format.name: format for format in written}
        for format in used.values():
            codecs = UNCOMPRESSED, *(SUFFIXES if format.compressible else format.codecs)
            if self.compression not in (None, *codecs):
                raise OptionError(
                    f"The format {format.name} cannot be compressed with {self.compression}. Set "
                    f"compression to one of: {', '.join(codecs)}. Or choose another --format."
                )
        implied = FileType.of(folder.name).formats
        if implied and not self.format and not any(each.name in used for each in implied):
            raise OptionError(
                f"The output is a folder, and {folder} would hold files in the format "
                f"{' and '.join(sorted(used))}. Pass --format {implied[0].name} (format=), or give "
                "the folder another name."
            )
        # A row of CSV keeps its bytes, so only files of one dialect and header can be joined.
        kinds = {format.name if format.takes_others else format for format in written}
        if sharded and (len(kinds) > 1 or any(format.one_document for format in written)):
            raise OptionError(
                "shard_size joins files, so they must have one format, and in CSV one header. Text "
                "files cannot be joined. Pass --format parquet or --format jsonl (format=)."
            )
