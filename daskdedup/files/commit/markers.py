"""Files that make every reader fail on a folder whose content is being replaced.

A marker has the suffix of the data beside it and holds a line of text, so a reader takes it for a
damaged file.
"""

import os
import re
from collections.abc import Iterable
from posixpath import join, split, splitext

from xxhash import xxh3_64_hexdigest

from daskdedup.files.formats import DEFAULT, FileType, of_documents

MARKER = "0-UNFINISHED-daskdedup"  # which sorts before the data
FIRST_MARKER = MARKER + DEFAULT.suffixes[0]  # for a folder that has no data yet
# The marker that holds the journal of a commit. Version 0.2.0 gave it no checksum.
JOURNAL_MARKER = re.compile(MARKER + r"(-[0-9a-f]{16})?")
NOTICE = "daskdedup has not finished writing this folder. Wait, or run the same command again.\n"

# Readers pick these files by name: `datasets` does for each split, and people write part-*.
SERIES = re.compile(r".*(?=-\d{5}-of-\d{5})|^part|train|val|dev|test|eval")
STEM_BYTES = 200  # of the first file's name in such a marker, where a name may have 255
SUFFIX_BYTES = 32  # what is left of those 255. A longer suffix names no format


def is_marker(name: str) -> bool:
    return MARKER in name.rpartition("/")[2]


def journal_marker(journal: bytes) -> str:
    """A name that no other commit uses, so that removing it needs no lease."""
    return f"{MARKER}-{xxh3_64_hexdigest(journal)}"


def markers_for(names: Iterable[str]) -> set[str]:
    """A marker for each folder, suffix and series among `names`."""
    markers: dict[tuple[str, ...], str] = {}
    for name in sorted(names):
        folder, file = split(name)
        suffix = splitext(file)[1] if of_documents(file) else FileType.of(file).suffix
        suffix = suffix if len(os.fsencode(suffix)) <= SUFFIX_BYTES else ""
        marker = MARKER + suffix if suffix else FIRST_MARKER
        if series := SERIES.findall(file):
            stem = os.fsencode(file.removesuffix(suffix))[:STEM_BYTES].decode(errors="ignore")
            marker = f"{stem}.{marker}"
        markers.setdefault((folder, suffix, *series), join(folder, marker))
    return set(markers.values())
