"""Cutting texts into pieces, and joining them again."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from daskdedup.text.arrow import offsets_of
from daskdedup.text.tokenizer import Pieces, Spans


def owners(starts: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each word or sentence, the position of its document, given `Pieces.starts`."""
    return np.arange(len(starts) - 1).repeat(np.diff(starts))


def between(texts: pa.LargeStringArray, spans: Spans) -> Pieces:
    """Cut the texts at the sentence ends in `spans`. What follows a text's last end is left out."""
    offsets, rows = offsets_of(texts), owners(spans.starts)
    ends = np.maximum.accumulate(np.minimum(offsets[rows] + spans.ends, offsets[rows + 1]))
    bounds = np.insert(ends, spans.starts, offsets)
    tiles = pa.LargeStringArray.from_buffers(
        len(bounds) - 1, pa.py_buffer(bounds), texts.buffers()[2]
    )
    return Pieces(tiles.take(np.arange(len(ends)) + rows), spans.starts)


def tiles(texts: pa.LargeStringArray, spans: Spans) -> Pieces:
    """Cut the texts at the sentence ends in `spans`, and keep what follows the last as a piece."""
    ends = np.insert(spans.ends, spans.starts[1:], np.diff(offsets_of(texts)))
    return between(texts, Spans(ends, spans.starts + np.arange(len(spans.starts))))


def join(pieces: Pieces, chosen: NDArray[np.bool_], separator: str) -> pa.LargeStringArray:
    """For each document, join its `chosen` words or sentences into one text with `separator`."""
    starts = np.append(0, np.cumsum(chosen))[pieces.starts]
    lists = pa.LargeListArray.from_arrays(starts, pieces.strings.filter(chosen))
    return pc.binary_join(lists, pa.scalar(separator, pa.large_string()))
