"""The caller's texts on their way to Arrow, and results on their way back to the same container."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import chain, pairwise
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from _daskdedup.encode import encode
from daskdedup.errors import InputError
from daskdedup.methods.base import Mask
from daskdedup.methods.documents import ROW_BYTES, SLICE_BYTES, Documents, map_on_threads
from daskdedup.text.arrow import as_texts, is_text

# A batch is converted a part at a time, on every pass. That is quicker than to fill fresh memory
# with a copy of it, and parts of this size make up for the Python around them.
PART_BYTES = 2**22
PARTS_A_THREAD = 4

STRING_TYPES = (pa.string(), pa.large_string(), pa.string_view())
ACCEPTED = "a str, a list or tuple of str, an Arrow column of strings or a pandas Series"

Texts = Any  # one of ACCEPTED
T = TypeVar("T")
Edit = Callable[[Documents], tuple[pa.LargeStringArray, T]]


def batch_of(texts: Texts, threads: int) -> "Batch":
    pandas = sys.modules.get("pandas")  # whoever has a Series has imported it
    if isinstance(texts, str):
        return _Sequence((texts,), lambda results: results[0], threads)
    if isinstance(texts, list | tuple):
        return _Sequence(tuple(texts), list if isinstance(texts, list) else tuple, threads)
    if pandas and isinstance(texts, pandas.Series):
        return _Series(texts, threads)
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        return _Column(texts, threads)
    if hasattr(texts, "__arrow_c_array__"):
        return _Column(pa.array(texts), threads)
    if hasattr(texts, "__arrow_c_stream__"):
        return _Column(pa.chunked_array(texts), threads)
    raise InputError(f"texts must be {ACCEPTED}, not {type(texts).__name__}.")


class Batch(ABC):
    """The texts of one call."""

    def __init__(self, count: int, size: int, threads: int) -> None:
        size += count * ROW_BYTES
        part_size = min(max(size // (threads * PARTS_A_THREAD), SLICE_BYTES), PART_BYTES)
        parts = max(min(size // part_size, count), 1)
        self._parts = list(pairwise(count * part // parts for part in range(parts + 1)))
        self._count = count
        self.threads = threads

    def __len__(self) -> int:
        return self._count

    def map(self, function: Callable[[Documents], T], first: int = 0) -> list[T]:
        """Call `function` on each part, and at least once. Documents are numbered from `first`."""

        def call(bounds: tuple[int, int]) -> T:
            return function(Documents.of(self._read(*bounds), first + bounds[0]))

        return map_on_threads(call, self._parts, self.threads)

    def edit(self, function: Edit[T], first: int = 0) -> tuple[Texts, list[T]]:
        """`map` for a function that returns new texts, and something else."""

        def call(documents: Documents) -> tuple[Any, T]:
            texts, rest = function(documents)
            start = int(documents.numbers[0]) - first if len(documents) else 0
            return self._convert(texts, documents, start), rest

        parts, rests = zip(*self.map(call, first), strict=True)
        return self._join(parts), list(rests)

    def each(self, function: Callable[[Documents], list[T]]) -> list[T | None]:
        """`map` for a function that returns a Python object a document. A null gives None."""

        def call(documents: Documents) -> list[T | None]:
            pairs = zip(function(documents), documents.present.tolist(), strict=True)
            return [result if present else None for result, present in pairs]

        return list(chain.from_iterable(self.map(call)))

    @abstractmethod
    def mask(self, keep: Mask) -> Any:
        """`keep` in the caller's container."""

    @abstractmethod
    def _read(self, start: int, stop: int) -> pa.LargeStringArray: ...

    @abstractmethod
    def _convert(self, texts: pa.LargeStringArray, old: Documents, start: int) -> Any:
        """The new texts of the part that begins at `start`, ready for `_join`."""

    @abstractmethod
    def _join(self, parts: tuple[Any, ...]) -> Texts: ...


class _Sequence(Batch):
    def __init__(self, texts: tuple[str, ...], wrap: Callable[[list[Any]], Any], threads: int):
        if not all(issubclass(kind, str) for kind in set(map(type, texts))):
            row = next(row for row, text in enumerate(texts) if not isinstance(text, str))
            raise InputError(
                f"texts[{row}] must be a str, not {type(texts[row]).__name__}. "
                "Only an Arrow column or a Series may hold nulls."
            )
        super().__init__(len(texts), sum(map(len, texts)), threads)
        self._texts, self._wrap = texts, wrap

    def mask(self, keep: Mask) -> Any:
        return self._wrap(keep.tolist())

    def _read(self, start: int, stop: int) -> pa.LargeStringArray:
        return encode(self._texts[start:stop])

    def _convert(self, texts: pa.LargeStringArray, old: Documents, start: int) -> list[str]:
        """A text that did not change stays the caller's own object."""
        result = np.fromiter(self._texts[start : start + len(texts)], object, len(texts))
        changed = pc.not_equal(texts, old.texts)
        rows = changed.to_numpy(zero_copy_only=False)
        result[rows] = texts.filter(changed).to_numpy(zero_copy_only=False)
        return list(result)

    def _join(self, parts: tuple[list[str], ...]) -> Texts:
        return self._wrap(list(chain.from_iterable(parts)))


class _Column(Batch):
    def __init__(self, column: pa.Array | pa.ChunkedArray, threads: int):
        if not is_text(column.type):
            raise InputError(f"texts must be {ACCEPTED}, not a column of {column.type}.")
        super().__init__(len(column), column.nbytes, threads)
        self._column = column
        self._type = column.type if column.type in STRING_TYPES else pa.large_string()

    def mask(self, keep: Mask) -> Any:
        return pc.if_else(self._column.is_valid(), pa.array(keep), None)

    def _read(self, start: int, stop: int) -> pa.LargeStringArray:
        return as_texts(self._column[start:stop], start)

    def _convert(self, texts: pa.LargeStringArray, old: Documents, start: int) -> pa.Array:
        return texts.cast(self._type)

    def _join(self, parts: tuple[pa.Array, ...]) -> Texts:
        return (
            pa.concat_arrays(parts)
            if isinstance(self._column, pa.Array)
            else pa.chunked_array(parts)
        )


class _Series(_Column):
    def __init__(self, series: Any, threads: int):
        try:
            column = pa.array(series, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
            raise InputError(f"The Series must hold only strings and nulls: {error}") from None
        super().__init__(column, threads)
        self._series = series

    def mask(self, keep: Mask) -> Any:
        """A null's row is True, for pandas would drop a row whose mask is missing."""
        return self._like(keep, keep.dtype)

    def _join(self, parts: tuple[pa.Array, ...]) -> Texts:
        texts, dtype = pa.chunked_array(parts), self._series.dtype
        if hasattr(dtype, "__from_arrow__") and self._column.type in STRING_TYPES:
            return self._like(dtype.__from_arrow__(texts), dtype)
        return self._like(texts.to_numpy(), object)

    def _like(self, values: Any, dtype: Any) -> Any:
        return type(self._series)(values, self._series.index, dtype, self._series.name)
