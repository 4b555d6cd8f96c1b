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

# Readers may pick files by these parts of their names: `datasets` does for each split, and people
# write globs such as part-*. So a marker for such files starts with the name of one of them.
SERIES = re.compile(r".*(?=-\d{5}-of-\d{5})|^part|train|val|dev|test|eval")
STEM_BYTES = 200  # the most that a marker takes of that name, since a whole name may have 255
SUFFIX_BYTES = 32  # the most that it takes of the suffix. No format has a longer one


def is_marker(name: str) -> bool:
    return MARKER in name.rpartition("/")[2]


def journal_marker(journal: bytes) -> str:
    """The name of the marker that holds this journal. No other commit uses that name."""
    return f"{MARKER}-{xxh3_64_hexdigest(journal)}"


def markers_for(names: Iterable[str]) -> set[str]:
    """The paths of the markers for these files: one for each folder, suffix and series of names."""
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
