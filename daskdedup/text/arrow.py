"""Converts any Arrow column of text to `large_string`, the one type that the kernels read."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

TEXT_TYPES = (
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.binary(),
    pa.large_binary(),
    pa.binary_view(),
    pa.null(),
)


class InvalidTextError(UnicodeDecodeError):
    """A row is not valid UTF-8."""

    row: int


def is_text(kind: pa.DataType) -> bool:
    """Whether `as_texts` takes a column of this type."""
    if pa.types.is_dictionary(kind):
        return is_text(kind.value_type)
    return kind in TEXT_TYPES or pa.types.is_fixed_size_binary(kind)


def as_texts(column: pa.Array | pa.ChunkedArray, first_row: int = 0) -> pa.LargeStringArray:
    """`column` as one array of valid UTF-8, with its nulls. One chunk of strings is not copied.

    An `InvalidTextError` counts rows from `first_row`.
    """
    texts = widen(column)
    try:
        # Arrow trusts the string type, and so do its readers of Parquet and IPC.
        texts.validate(full=True)
    except pa.ArrowInvalid:
        _raise_first_invalid(texts.view(pa.large_binary()), first_row)
        raise
    return texts


def widen(column: pa.Array | pa.ChunkedArray) -> pa.LargeStringArray:
    """`as_texts` without the validation, for a column that is known to be valid UTF-8."""
    if not is_text(column.type):
        raise TypeError(f"Expected a column of strings, not of {column.type}.")
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    parts = [_as_bytes(chunk) for chunk in chunks] or [pa.array([], pa.large_binary())]
    data = parts[0] if len(parts) == 1 else pa.concat_arrays(parts)
    return data.view(pa.large_string())


def offsets_of(texts: pa.LargeStringArray) -> NDArray[np.int64]:
    """Where in the data buffer each text starts, and where the last one ends."""
    if not len(texts):
        return np.zeros(1, np.int64)
    return np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)


def _as_bytes(chunk: pa.Array) -> pa.LargeBinaryArray:
    if pa.types.is_dictionary(chunk.type):
        # The dictionary is widened first, since its repeats may outgrow 32-bit offsets.
        return _as_bytes(chunk.dictionary).take(chunk.indices)
    return chunk.cast(pa.large_binary())


def _raise_first_invalid(data: pa.LargeBinaryArray, first_row: int) -> None:
    data.validate(full=True)  # validates the offsets, before the loop follows them
    for row, value in enumerate(data, first_row):
        try:
            (value.as_py() or b"").decode()
        except UnicodeDecodeError as cause:
            reason = f"{cause.reason} in row {row}"
            error = InvalidTextError(cause.encoding, cause.object, cause.start, cause.end, reason)
            error.row = row
            raise error from None
