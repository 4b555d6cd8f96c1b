"""Converts the caller's texts to Arrow, and the results back to the caller's kind of container.

inputs/frames.py does that for whole frames. This file is for a bare column of texts, which it
converts in parts and without the GIL. It also leaves no copy in UTF-8 attached to a list's strings.
"""

import reprlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, pairwise
from math import ceil
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from _daskdedup.common.encode import encode
from daskdedup.errors import InputError
from daskdedup.memory.options import threads_for
from daskdedup.methods.core.documents import (
    ROW_BYTES,
    SLICE_BYTES,
    Documents,
    Mask,
    map_on_threads,
    slice_bytes,
)
from daskdedup.text.arrow import as_texts, is_text, widen

STRING_TYPES = (pa.string(), pa.large_string(), pa.string_view())
ACCEPTED = (
    "a str, a list or tuple of str, an Arrow column of strings, a pandas Series, "
    "a NumPy array or a column of a Hugging Face Dataset"
)

Texts = Any  # one of ACCEPTED
T = TypeVar("T")
Edit = Callable[[Documents], pa.LargeStringArray]


def container_of(texts: Texts, threads: int | None) -> "Container":
    pandas = sys.modules.get("pandas")  # whoever has a Series has imported it
    datasets: Any = sys.modules.get("datasets")
    if isinstance(texts, str):
        return _SequenceContainer((texts,), lambda results: results[0], threads)
    if isinstance(texts, list | tuple):
        return _SequenceContainer(tuple(texts), list if isinstance(texts, list) else tuple, threads)
    if pandas and isinstance(texts, pandas.Series):
        return _SeriesContainer(texts, threads)
    if isinstance(texts, np.ndarray) and texts.ndim == 1:
        return _ObjectContainer(texts.tolist(), partial(_as_numpy, texts.dtype), threads)
    if hasattr(datasets, "Column") and isinstance(texts, datasets.Column):
        return _ObjectContainer(texts[:], np.ndarray.tolist, threads)
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        return _ArrowContainer(texts, threads)
    if hasattr(texts, "__arrow_c_array__"):
        return _ArrowContainer(pa.array(texts), threads)
    if hasattr(texts, "__arrow_c_stream__"):
        return _ArrowContainer(pa.chunked_array(texts), threads)
    raise InputError(f"texts must be {ACCEPTED}, not {type(texts).__name__}.")


class Container(ABC):
    """The texts of one call, divided into parts that threads can work on.

    Each pass converts the parts again, one at a time. That is quicker than keeping a converted copy
    of all the texts, which would need fresh memory.
    """

    def __init__(self, bounds: list[int], threads: int) -> None:
        self._parts = list(pairwise(bounds))
        self.threads = threads

    def __len__(self) -> int:
        return self._parts[-1][1]

    def map(self, function: Callable[[Documents], T], first: int = 0) -> list[T]:
        """Call `function` on each part, and at least once. Documents are numbered from `first`."""

        def call(bounds: tuple[int, int]) -> T:
            return function(Documents.of(self._read(*bounds), first + bounds[0]))

        return map_on_threads(call, self._parts, self.threads)

    def each(self, function: Callable[[Documents], list[T]]) -> list[T | None]:
        """Call `function` on each part of the texts, and return one list of all its results.

        `function` returns an object for each document. A null text gets None instead.
        """

        def call(documents: Documents) -> list[T | None]:
            pairs = zip(function(documents), documents.present.tolist(), strict=True)
            return [result if present else None for result, present in pairs]

        return list(chain.from_iterable(self.map(call)))

    @abstractmethod
    def edit(self, function: Edit, first: int = 0, wanted: Mask | None = None) -> Texts:
        """Call `function` on each part, and return its new texts in the caller's kind of container.

        Documents are numbered from `first`. `wanted` marks the texts that may change. Any other
        text that is not empty may be returned as it is, without a call of `function`.
        """

    @abstractmethod
    def mask(self, keep: Mask) -> Any:
        """Convert the mask `keep` to the kind of container that the texts came in."""

    @abstractmethod
    def _read(self, start: int, stop: int) -> pa.LargeStringArray: ...


def short_repr(result: Any) -> str:
    """A short `repr` for a result with `text` and `keep`, however many texts it has."""
    short = reprlib.Repr()
    short.maxstring = short.maxother = 60
    return (
        f"{type(result).__name__}(text={short.repr(result.text)}, keep={short.repr(result.keep)})"
    )


def _bounds(count: int, size: int, threads: int) -> list[int]:
    """The bounds of parts that have equally many rows, for `count` texts of `size` bytes in all."""
    size += count * ROW_BYTES
    parts = max(min(ceil(size / slice_bytes(size, threads)), count), 1)
    return [count * part // parts for part in range(parts + 1)]


class _SequenceContainer(Container):
    """Texts from a list or a tuple of str. `wrap` turns a list of results into that type."""

    def __init__(
        self, texts: tuple[str, ...], wrap: Callable[[list[Any]], Any], threads: int | None
    ):
        try:
            self._lengths = np.fromiter(map(str.__len__, texts), np.int64, len(texts))
        except TypeError:
            row = next(row for row, text in enumerate(texts) if not isinstance(text, str))
            raise InputError(
                f"texts[{row}] must be a str, not {type(texts[row]).__name__}. "
                "Only an Arrow column or a Series may hold nulls."
            ) from None
        threads = threads_for(threads, size := int(self._lengths.sum()))
        super().__init__(_bounds(len(texts), size, threads), threads)
        self._texts, self._wrap = texts, wrap

    def edit(self, function: Edit, first: int = 0, wanted: Mask | None = None) -> Texts:
        """As `Container.edit`. A text that does not change stays the caller's own str object."""
        result = list(self._texts)
        seen = np.ones(len(self), np.bool_) if wanted is None else wanted | (self._lengths == 0)

        def call(bounds: tuple[int, int]) -> None:
            rows = bounds[0] + np.flatnonzero(seen[slice(*bounds)])
            old = encode(tuple(map(self._texts.__getitem__, rows.tolist())))
            new = function(replace(Documents.of(old), numbers=(first + rows).astype(np.uint64)))
            changed = pc.not_equal(new, old).to_numpy(zero_copy_only=False)
            strings = new.filter(changed).to_numpy(zero_copy_only=False)
            for row, text in zip(rows[changed].tolist(), strings, strict=True):
                result[row] = text

        map_on_threads(call, self._parts, self.threads)
        return self._wrap(result)

    def mask(self, keep: Mask) -> Any:
        return self._wrap(keep.tolist())

    def _read(self, start: int, stop: int) -> pa.LargeStringArray:
        return encode(self._texts[start:stop])


class _ArrowContainer(Container):
    """Texts from an Arrow array or chunked array."""

    def __init__(self, column: pa.Array | pa.ChunkedArray, threads: int | None):
        if not is_text(column.type):
            raise InputError(f"texts must be {ACCEPTED}, not a column of {column.type}.")
        threads = threads_for(threads, column.nbytes)
        bounds = _bounds(len(column), column.nbytes, threads)
        chunks = column.chunks if isinstance(column, pa.ChunkedArray) else []
        if len(bounds) > 2 and column.nbytes > len(chunks) * SLICE_BYTES:
            # A part that lies within a chunk is read in place.
            bounds = sorted({*bounds, *accumulate(map(len, chunks))})
        super().__init__(bounds, threads)
        self._column = column
        self._type = column.type if column.type in STRING_TYPES else pa.large_string()
        self._validated: set[int] = set()

    def edit(self, function: Edit, first: int = 0, wanted: Mask | None = None) -> Texts:
        if self.threads == 1 and isinstance(self._column, pa.StringArray | pa.LargeStringArray):
            # One array must come back, and joining parts would copy all the text once more.
            validated = len(self._validated) == len(self._parts)
            texts = widen(self._column) if validated else as_texts(self._column)
            parts = [function(Documents.of(texts, first))]
        else:
            parts = self.map(function, first)
        return self._join([part.cast(self._type) for part in parts])

    def mask(self, keep: Mask) -> Any:
        return pc.if_else(self._column.is_valid(), pa.array(keep), None)

    def _read(self, start: int, stop: int) -> pa.LargeStringArray:
        part = self._column[start:stop]
        texts = widen(part) if start in self._validated else as_texts(part, start)
        self._validated.add(start)
        return texts

    def _join(self, parts: list[pa.Array]) -> Texts:
        if isinstance(self._column, pa.Array):
            return parts[0] if len(parts) == 1 else pa.concat_arrays(parts)
        return pa.chunked_array(parts)


class _ObjectContainer(_ArrowContainer):
    """Texts from a NumPy array or a Dataset's column, as Python strings and nulls.

    `wrap` turns a NumPy array of results into the caller's kind of container.
    """

    def __init__(self, values: list[Any], wrap: Callable[[Any], Any], threads: int | None):
        try:
            column = pa.array(values, pa.large_string(), from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            raise InputError(f"texts must hold only strings and nulls: {error}") from None
        super().__init__(column, threads)
        self._wrap = wrap

    def mask(self, keep: Mask) -> Any:
        return self._wrap(keep)

    def _join(self, parts: list[pa.Array]) -> Texts:
        return self._wrap(pa.chunked_array(parts).to_numpy())


def _as_numpy(like: np.dtype[Any], values: Any) -> Any:
    """Give an array of texts the dtype `like`, if that is a string type. A mask stays as it is.

    Normalising can lengthen a text, so a type of fixed width gets a new width.
    """
    if values.dtype == np.bool_ or like.kind not in "UT":
        return values
    return values.astype(str if like.kind == "U" else like)


class _SeriesContainer(_ArrowContainer):
    def __init__(self, series: Any, threads: int | None):
        try:
            column = pa.array(series, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
            raise InputError(f"The Series must hold only strings and nulls: {error}") from None
        super().__init__(column, threads)
        self._series = series

    def mask(self, keep: Mask) -> Any:
        """Convert `keep` to a Series with the index of the texts.

        A null text gets True, since pandas would drop a row whose mask is null.
        """
        return self._like(keep, keep.dtype)

    def _join(self, parts: list[pa.Array]) -> Texts:
        texts, dtype = pa.chunked_array(parts), self._series.dtype
        if hasattr(dtype, "__from_arrow__") and self._column.type in STRING_TYPES:
            return self._like(dtype.__from_arrow__(texts), dtype)
        return self._like(texts.to_numpy(), object)

    def _like(self, values: Any, dtype: Any) -> Any:
        return type(self._series)(values, self._series.index, dtype, self._series.name)
