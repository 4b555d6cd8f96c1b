"""Which files of a folder are not data, and so are not read."""

import re

from daskdedup.files.formats import FileType
from daskdedup.files.storage.file import File

# What datasets come with. In a folder, these are skipped.
COMPANION = re.compile(
    r"(readme|licen[cs]e|notice|citation|changelog)([-_]\w+)?(\.(txt|rst|cff|html|pdf))?"
    r"|(dataset_infos?|dataset_dict|state|croissant)\.json"
    r"|(md5|sha\d+)sums(\.txt)?|checksums?(\.txt)?|thumbs\.db|desktop\.ini"
    r"|.*\.(md|crc|md5|sha\d+|py|sh|ipynb|ya?ml|toml|log|lock|png|jpe?g|svg)",
    re.IGNORECASE,
)


def is_hidden(part: str) -> bool:
    return part.startswith(".") or (part.startswith("_") and "=" not in part)  # Spark's rule


def is_dotted(part: str) -> bool:
    """What is hidden among documents, where `__init__.py` is not."""
    return part.startswith(".")


def is_skipped(file: File) -> bool:
    name = file.location.name
    return COMPANION.fullmatch(name) is not None or not (file.size or FileType.of(name).formats)
