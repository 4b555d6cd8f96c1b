"""Records of JSON that have been found in a file, and the errors of those that are bad."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from _daskdedup.json import scanner
from daskdedup.errors import DataError
from daskdedup.files.errors import SELECT, NeedsOptionError
from daskdedup.files.formats.json_decode import (
    BadRecord,
    MalformedRecord,
    RenamedTwice,
    Slices,
    Values,
)
from daskdedup.files.storage.file import File

T = TypeVar("T")


@dataclass(frozen=True)
class RawBatch:
    """Consecutive records of a file, not yet parsed."""

    file: File
    slices: Slices
    unit: Literal["line", "record"]  # what errors count, to say where a record is
    place: Callable[[int], str]  # of a row, as in "line 7"
    rename: Mapping[str, str]

    def parsed(self, use: Callable[[Values], T], mend: bool) -> list[tuple["RawBatch", T]]:
        """Call `use` on the records, with `mend` as in `Values`. Returns them with its result.

        A record at which it fails is rejected. If the job goes on, there are several runs of
        records, or none, each with its result.
        """
        try:
            return [(self, self._apply(use, mend))]
        except BadRecord as error:
            if self.file.rejects is None:
                raise self._error(error, mend) from None
        valid = scanner.are_objects(*self.slices)
        cause = "is not a valid JSON object"
        bad: dict[int, BadRecord] = {
            row: MalformedRecord(row, "", cause) for row in np.flatnonzero(~valid).tolist()
        }
        results: list[tuple[RawBatch, T]] = []
        # An error need not be about the row that it names, as when two rows conflict. So only a
        # record that fails alone is rejected.
        waiting = [np.flatnonzero(valid)] if valid.any() else []
        while waiting:
            run = self._take(rows := waiting.pop())
            try:
                results.append((run, run._apply(use, mend)))
            except BadRecord as error:
                if len(rows) > 1:
                    waiting += reversed(np.array_split(rows, 2))
                else:
                    error.row = int(rows[0])
                    bad[error.row] = error.with_traceback(None)
        for row in sorted(bad):
            data = self.slices.data[slice(*self.slices.bounds[row])].tobytes()
            self.file.reject(self._error(bad[row], mend), self.place(row), data + b"\n")
        return results

    def _apply(self, use: Callable[[Values], T], mend: bool) -> T:
        records = Values.records(self.slices, mend)
        return use(records.renamed(self.rename) if self.rename else records)

    def _take(self, rows: NDArray[np.intp]) -> Self:
        slices = Slices(self.slices.data, self.slices.bounds[rows])
        return replace(self, slices=slices, place=lambda row: self.place(rows[row]))

    def _error(self, bad: BadRecord, mend: bool) -> DataError:
        cause = f"{self.file}, {self.place(bad.row)}: {bad.cause}"
        if isinstance(bad, MalformedRecord) and self.unit == "line":
            cause += " on one line"
        cure = f"Repair or remove that {self.unit}"
        if isinstance(bad, RenamedTwice):
            cure = "Rename the other too"
        elif bad.field and not mend:
            return NeedsOptionError(f"{cause}. {cure}, or leave the field out with {SELECT}.")
        elif b"}\r{" in self.slices.data[slice(*self.slices.bounds[bad.row])].tobytes():
            cure = "Its records end in CR alone. Save the file with LF or CRLF line endings"
        return DataError(f"{cause}. {cure}.")
