"""Which files of a folder are not data, and so are not read."""

import re

from daskdedup.files.formats import FileType
from daskdedup.files.storage.file import File

# The files that come with datasets and hold no rows.
COMPANION = re.compile(
    r"(readme|licen[cs]e|notice|citation|changelog)([-_]\w+)?(\.(txt|rst|cff|html|pdf))?"
    r"|(dataset_infos?|dataset_dict|state|croissant)\.json"
    r"|(md5|sha\d+)sums(\.txt)?|checksums?(\.txt)?|thumbs\.db|desktop\.ini"
    r"|.*\.(md|crc|md5|sha\d+|py|sh|ipynb|ya?ml|toml|log|lock|png|jpe?g|svg)",
    re.IGNORECASE,
)


def is_hidden(part: str) -> bool:
    """Whether readers of tables skip a file or a folder of this name."""
    return part.startswith(".") or (part.startswith("_") and "=" not in part)  # Spark's rule


def is_dotted(part: str) -> bool:
    """As `is_hidden`, for text and source files, among which `__init__.py` is not hidden."""
    return part.startswith(".")


def is_skipped(file: File) -> bool:
    """Whether a file in a folder is not data: it is a companion, or empty without a data suffix."""
    name = file.location.name
    return COMPANION.fullmatch(name) is not None or not (file.size or FileType.of(name).formats)
