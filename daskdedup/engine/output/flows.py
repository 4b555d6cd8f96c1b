"""The rows and the bytes of text that reach each step, and that leave it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from daskdedup.engine.scan.filtered import FilteredBatch
from daskdedup.files.tables import TEXTS
from daskdedup.inputs.row_text import RowText
from daskdedup.inputs.values import plain
from daskdedup.methods.core.documents import Mask
from daskdedup.text.arrow import offsets_of

Sizes = NDArray[np.int64]


class Flow(NamedTuple):
    """What one step did to the rows of a batch that reached it."""

    rows: NDArray[np.intp]  # their positions in the batch as it was read
    keep: Mask
    bytes_in: Sizes
    bytes_kept: Sizes  # 0 for a row that goes


def flows_of(batch: FilteredBatch, text: RowText | None) -> tuple[Sizes, list[Flow]]:
    """The bytes of `text` in each row of a batch as it was read, and the `Flow` of each step.

    All steps are measured in that text, whichever columns they compare. So their figures add up.
    """
    sizes = (read := _sizes(batch, text)).copy()
    flows = []
    for applied in batch.applied:
        documents, outcome = applied.documents, applied.outcome
        rows = (documents.numbers - np.uint64(batch.first)).astype(np.intp)
        before = sizes[rows]
        if outcome.text is not None:
            sizes[rows] += np.diff(offsets_of(outcome.text)) - documents.sizes
        flows.append(Flow(rows, outcome.keep, before, sizes[rows] * outcome.keep))
    return read, flows


def _sizes(batch: FilteredBatch, text: RowText | None) -> Sizes:
    table = batch.batch.table
    if text is None:
        return np.zeros(len(table), np.int64)
    if batch.applied and batch.applied[0].step.reader.content == text:
        return batch.applied[0].documents.sizes
    columns = [plain(column.get(table)) for column in text.columns]
    if len(columns) == 1 and columns[0].type in TEXTS:
        return np.asarray(pc.binary_length(columns[0]).fill_null(0).cast(pa.int64()))
    with batch.as_read.locating_errors():
        return text.documents(table).sizes
