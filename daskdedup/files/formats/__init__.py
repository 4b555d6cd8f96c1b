"""The registry of file formats. `base` says what a format has to provide.

Only the client consults the registry: a worker gets the format's object with its task.
"""

from dataclasses import dataclass
from posixpath import splitext
from typing import Self

from daskdedup.errors import DataError, OptionError
from daskdedup.files.batch import Batch, Origin
from daskdedup.files.errors import NeedsOptionError
from daskdedup.files.formats.arrow import ArrowIpc
from daskdedup.files.formats.base import Format, Layout, RecordFormat, Sink, Span
from daskdedup.files.formats.csv import Csv
from daskdedup.files.formats.json_array import JsonArray
from daskdedup.files.formats.jsonl import JsonLines
from daskdedup.files.formats.lines import DocumentLines
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.formats.parquet import Parquet
from daskdedup.files.formats.text import Text
from daskdedup.files.formats.wet import Wet
from daskdedup.files.storage.compression import CODECS, SUFFIXES, UNCOMPRESSED, codec_suffix
from daskdedup.files.storage.file import File

__all__ = ["Batch", "File", "Format", "Layout", "Origin", "RecordFormat", "Sink", "Span"]

LFS_POINTER = b"version https://git-lfs"

DEFAULT = Parquet()  # for rows that come from no file
FORMATS: dict[str, Format] = {
    format.name: format
    for format in (
        DEFAULT,
        JsonLines(),
        JsonArray(),
        ArrowIpc(),
        Csv(),
        Wet(),
        Text(),
        DocumentLines(),
    )
}
ASK_FOR_TEXT = (
    "To read each file as one document, pass --input-format text (input_format=, or format= in "
    "read), or a glob in quotes, such as 'docs/**/*.txt'. If each line is one, pass "
    "--input-format lines."
)


def register(format: Format) -> None:
    """Read and write one more format, or replace the one of its name."""
    FORMATS[format.name] = format


def names() -> list[str]:
    return list(FORMATS)


def codecs() -> list[str]:
    """The names of all codecs that some format can be written with."""
    inner = (codec for format in FORMATS.values() for codec in format.codecs)
    return list(dict.fromkeys([UNCOMPRESSED, *SUFFIXES, *inner]))


def titles(conjunction: str = "or") -> str:
    """The formats that are read without being asked for, as in "Parquet or JSON Lines"."""
    return _listed([each.title for each in _known_by_suffix()], conjunction)


def named(name: str) -> Format:
    if name not in FORMATS:
        raise OptionError(f"format is {name!r}. Choose {_listed(list(map(repr, FORMATS)), 'or')}.")
    return FORMATS[name]


def of_documents(pattern: str) -> Format | None:
    """The format with one document a file that a glob such as `*.txt` asks for, or else None."""
    found = (each for each in FORMATS.values() if pattern.lower().endswith(each.suffixes))
    return next((each for each in found if each.one_document), None)


@dataclass(frozen=True)
class FileType:
    """What a file's name says about its format and its codec."""

    suffix: str  # such as ".jsonl.gz". Only the codec's suffix, if no format has the other
    formats: tuple[Format, ...]  # all that use the suffix, such as two for ".json"

    @classmethod
    def of(cls, name: str, known: Format | None = None) -> Self:
        """If the file is `known` to have a format that must be named, any suffix is that one's."""
        codec = codec_suffix(name)
        stem = name.removesuffix(codec)
        if known and known.must_be_named:
            return cls(splitext(stem)[1] + codec, (known,))
        suffix = stem[stem.rfind(".") :]
        formats = tuple(
            format
            for format in _known_by_suffix()
            if suffix.lower() in format.suffixes and (format.compressible or not codec)
        )
        return cls(suffix + codec if formats else codec, formats)


def detect(
    file: File, options: TextOptions, expected: Format | None, fallback: Format | None
) -> Format:
    """A file's format, from its name or, where that leaves a choice, from its first bytes.

    A file whose name has no known suffix gets the `expected` format, if the user named one. So
    does one whose first bytes fit that format and not its suffix. A file whose name and first bytes
    tell nothing gets the `fallback`.
    """
    with file.explained():
        if file.size < 1024 and file.fetch(0, len(LFS_POINTER)) == LFS_POINTER:
            raise DataError(
                f"{file} is a Git LFS pointer, not the data. Fetch the data with `git lfs pull`."
            )
    by_name = FileType.of(file.location.name).formats
    if len(by_name) == 1:
        return expected if expected and _is_misnamed(file, by_name[0], expected) else by_name[0]
    if expected and not by_name:
        return expected
    with file.explained():
        for format in by_name or FORMATS.values():
            if format.claims(file, options):
                return format
        for format in by_name or FORMATS.values():
            if format.recognises(next(file.head(format.compressible), b"")):
                return format
    if by_name:
        return by_name[0]  # which will say what is wrong
    if fallback and not fallback.one_document:
        return fallback
    codecs = _listed(list(dict.fromkeys(CODECS.values())), "or")
    raise NeedsOptionError(
        f"{file} is in none of the formats that can be read: {titles('and')}, with text formats "
        f"also in {codecs}. Convert it, or name only the files that hold data. If it is CSV, pass "
        f"--input-format csv. {ASK_FOR_TEXT}"
    )


def _is_misnamed(file: File, by_name: Format, expected: Format) -> bool:
    """Whether the file starts as the `expected` format does, and not as its name suggests."""
    if by_name.name == expected.name:
        return False
    with file.explained():
        head = next(file.head(expected.compressible), b"")
    return bool(head) and expected.recognises(head) and not by_name.recognises(head)


def _known_by_suffix() -> list[Format]:
    return [each for each in FORMATS.values() if not (each.one_document or each.must_be_named)]


def _listed(words: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
