"""A table that is written as one file, in the format and with the codec that its name gives."""

from io import BytesIO
from typing import NamedTuple, Self

import pyarrow as pa

from daskdedup.errors import OptionError
from daskdedup.files.batch import Origin
from daskdedup.files.formats import FileType, Format
from daskdedup.files.storage.compression import CODECS, codec_suffix, compressing
from daskdedup.files.storage.location import Location


class TableFile(NamedTuple):
    location: Location
    format: Format

    @classmethod
    def at(cls, location: Location) -> Self:
        """Raises if the name has no suffix of a format for tables."""
        formats = FileType.of(location.name).formats
        if not (formats and formats[-1].holds_any_columns):
            raise OptionError(
                f"The name of {location} must give its format. End it in .jsonl, .csv or .parquet."
            )
        return cls(location, formats[-1])  # for .json, that is one array

    def encode(self, table: pa.Table) -> bytes:
        """The file's content."""
        name, content = self.location.name, BytesIO()
        codec = CODECS.get(codec_suffix(name).lower())
        suffix = FileType.of(name).suffix
        origin = Origin(str(self.location), name, suffix, self.format, codec, schema=table.schema)
        with compressing(content, codec) as stream:
            self.format.write_table(table, stream, origin)
        return content.getvalue()
