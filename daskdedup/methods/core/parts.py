"""The texts of a row's parts.

Each column has two parts: what the user says in a chat, and all the rest. A string that is not in a
chat counts as the user's. A last part has the literals, which are the values that are not text.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from daskdedup.methods.core.documents import Documents

TEXT = pa.large_string()


def part_texts(documents: Documents) -> pa.LargeStringArray:
    """The text of each part of each document, in that order. That of the literals is empty."""
    width = 2 * len(documents.fields) + 1
    places, strings = [], []
    for column, lists in enumerate(documents.fields):
        roles, texts, literal = lists.flatten().flatten()
        rest = ~np.asarray(pc.is_in(roles, pa.array(["", "user"], roles.type)))
        is_text = ~np.asarray(literal)
        places.append((owners_of(lists) * width + 2 * column + rest)[is_text])
        strings.append(texts.filter(is_text))
    every = np.concatenate(places)
    order = every.argsort(kind="stable")
    offsets = every[order].searchsorted(np.arange(len(documents) * width + 1))
    lists = pa.LargeListArray.from_arrays(offsets, pa.concat_arrays(strings).take(order))
    return pc.binary_join(lists, pa.scalar("\n\n", TEXT))


def owners_of(lists: pa.LargeListArray) -> NDArray[np.intp]:
    """For each element of `lists.flatten()`, the position of its list."""
    return np.arange(len(lists)).repeat(np.diff(lists.offsets.to_numpy()))
