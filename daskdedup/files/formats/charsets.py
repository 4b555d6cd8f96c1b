"""The byte-order mark and the byte order of a text file, which its output has to keep."""

import codecs
import sys
from functools import cache
from typing import NamedTuple, Self

from daskdedup.files.errors import NeedsOptionError
from daskdedup.files.storage.file import File

BOM = "\ufeff"
SWAPPED_BOM = "\ufffe"  # what the mark reads as in the wrong byte order
_HAVE_BOMS = "utf-8", "utf-16", "utf-32", "gb18030"

# The codecs that drop a byte-order mark as they read, and add one as they write. Each is replaced
# by one that does neither: that for the file's mark, or without a mark the first, as in Python.
_ORDERS = ("le", "be") if sys.byteorder == "little" else ("be", "le")
_WITHOUT_BOM = {
    "utf-8-sig": ["utf-8"],
    "utf-16": [f"utf-16-{order}" for order in _ORDERS],
    "utf-32": [f"utf-32-{order}" for order in _ORDERS],
}


class Charset(NamedTuple):
    """How a file is encoded: the byte-order mark `bom`, if any, and then its text in `codec`."""

    codec: str = "utf-8"
    bom: bytes = b""

    @classmethod
    def of(cls, encoding: str, start: bytes) -> Self:
        """The charset of a file that begins with `start`, in the `encoding` that the user named."""
        name = codecs.lookup(encoding).name
        choices = _WITHOUT_BOM.get(name, [name])
        for codec in choices:
            bom = BOM.encode(codec) if codec.startswith(_HAVE_BOMS) else b""
            if bom and start.startswith(bom):
                return cls(codec, bom)
        return cls(choices[0])

    @classmethod
    def of_records(cls, file: File, encoding: str) -> Self:
        """The charset of a file of many records. Raises if its byte order is unknown."""
        charset = cls.of(encoding, start := next(file.head(), b""))
        if (
            start
            and not charset.bom
            and len(_WITHOUT_BOM.get(codecs.lookup(encoding).name, ())) > 1
        ):
            raise NeedsOptionError(
                f"{file} does not start with the byte-order mark of {encoding}. Name its byte "
                "order, as in --encoding utf-16-le or utf-16-be (encoding=), or its encoding if "
                "that is another."
            )
        return charset


@cache
def is_one_to_one(codec: str) -> bool:
    """Whether each character has one code of a single byte, as in cp1252."""
    decoder = codecs.getincrementaldecoder(codec)
    chars = [decoder("surrogateescape").decode(bytes([byte])) for byte in range(256)]
    return all(chars) and len(set(chars)) == 256


def is_misread(text: str) -> bool:
    """Whether a file's text comes from binary data, or from UTF-16 read as UTF-8 or swapped."""
    return "\0" in text or text.startswith(SWAPPED_BOM)
