"""Converts datatrove's folders and documents to ours, and our counts to its statistics."""

from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa
from datatrove.data import Document
from datatrove.io import DataFolder
from datatrove.pipeline.base import PipelineStep
from datatrove.utils.stats import MetricStats

from daskdedup.datatrove.folders import RecordWriter, SharedFolder
from daskdedup.datatrove.sizes import DatatroveSizes
from daskdedup.errors import DataError
from daskdedup.files.storage.location import Location
from daskdedup.methods.core.documents import ROW_BYTES, Documents


def location_of(folder: DataFolder) -> Location:
    return Location(folder.fs, folder.path.rstrip("/"))


def writer_for(folder: DataFolder) -> RecordWriter:
    return RecordWriter(SharedFolder(location_of(folder)))


def batches(
    data: Iterable[Document], sizes: DatatroveSizes
) -> Iterator[tuple[list[Document], Documents]]:
    """Yield batches of datatrove's documents, each also as `Documents` numbered within the task."""
    batch: list[Document] = []
    first = size = 0
    for document in data:
        batch.append(document)
        if (size := size + len(document.text) + ROW_BYTES) >= sizes.batch_characters:
            yield batch, _texts(batch, first)
            batch, first, size = [], first + len(batch), 0
    if batch:
        yield batch, _texts(batch, first)


def _texts(batch: list[Document], first: int) -> Documents:
    try:
        texts = pa.array([document.text for document in batch], pa.large_string())
    except UnicodeEncodeError as error:
        name = next(document.id for document in batch if document.text == error.object)
        raise DataError(
            f"Document {name!r} holds a lone surrogate, which is not text. Filter it out first."
        ) from None
    return Documents.of(texts, first)


def count(step: PipelineStep, counts: Mapping[str, int]) -> None:
    """Add `counts` to the step's statistics, as if `stat_update(label)` were called that often."""
    for label, times in counts.items():
        if times:
            step.stats[label] += MetricStats(total=times, n=times, mean=1, min=1, max=1)
