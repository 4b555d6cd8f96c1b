"""Between datatrove's folders, documents and statistics, and ours."""

from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa
from datatrove.data import Document
from datatrove.io import DataFolder
from datatrove.pipeline.base import PipelineStep
from datatrove.utils.stats import MetricStats

from daskdedup.datatrove.folders import RecordWriter, SharedFolder
from daskdedup.errors import DataError
from daskdedup.files.storage.location import Location
from daskdedup.methods.core.documents import ROW_BYTES, Documents

BATCH_CHARACTERS = 2**21


def location_of(folder: DataFolder) -> Location:
    return Location(folder.fs, folder.path.rstrip("/"))


def writer_for(folder: DataFolder) -> RecordWriter:
    return RecordWriter(SharedFolder(location_of(folder)))


def batches(data: Iterable[Document]) -> Iterator[tuple[list[Document], Documents]]:
    """Runs of datatrove's documents, each with its texts numbered within the task."""
    batch: list[Document] = []
    first = size = 0
    for document in data:
        batch.append(document)
        if (size := size + len(document.text) + ROW_BYTES) >= BATCH_CHARACTERS:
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
    """The same as so many calls of `step.stat_update(label)`."""
    for label, times in counts.items():
        if times:
            step.stats[label] += MetricStats(total=times, n=times, mean=1, min=1, max=1)
