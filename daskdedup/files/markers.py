"""Files that make every reader fail on a folder whose content is being replaced.

A marker has the suffix of the data beside it and holds a line of text, so a reader takes it for a
damaged file.
"""

import os
import re
from collections.abc import Iterable
from posixpath import join, split, splitext

from daskdedup.files.formats import DEFAULT, Kind, of_documents

# With a suffix, this name sorts before the data. Without one, it is the journal of the commit.
MARKER = "0-UNFINISHED-daskdedup"
FIRST_MARKER = MARKER + DEFAULT.suffixes[0]  # for a folder that has no data yet
NOTICE = "daskdedup has not finished writing this folder. Wait, or run the same command again.\n"

# Readers pick these files by name: `datasets` does for each split, and people write part-*.
SERIES = re.compile(r".*(?=-\d{5}-of-\d{5})|^part|train|val|dev|test|eval")
STEM_BYTES = 200  # of the first file's name in such a marker, where a name may have 255


def is_marker(name: str) -> bool:
    return MARKER in name.rpartition("/")[2]


def markers_for(names: Iterable[str]) -> set[str]:
    """A marker for each folder, suffix and series among `names`."""
    markers: dict[tuple[str, ...], str] = {}
    for name in sorted(names):
        folder, file = split(name)
        suffix = splitext(file)[1] if of_documents(file) else Kind.of(file).suffix
        marker = MARKER + suffix if suffix else FIRST_MARKER
        if series := SERIES.findall(file):
            stem = os.fsencode(file.removesuffix(suffix))[:STEM_BYTES].decode(errors="ignore")
            marker = f"{stem}.{marker}"
        markers.setdefault((folder, suffix, *series), join(folder, marker))
    return set(markers.values())
