"""Decides which columns of its input a job caches, and how much room it needs besides."""

from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from daskdedup.dataframe.outputs import Outputs
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.engine.run import stores
from daskdedup.engine.scan.column_cache import ColumnCache
from daskdedup.engine.shuffle.scratch import scratch_folder
from daskdedup.files.read.corpus import Corpus
from daskdedup.inputs.sources import FileSource

# A corpus is cached with all its columns only if it is under this share of the free memory. With
# its records beside their parsed fields it takes about twice its size, and such a cache pays only
# if the system keeps it in memory.
WHOLE_SHARE = 0.2


@contextmanager
def column_cache(
    pipeline: Pipeline, outputs: Outputs, count_column: str | None
) -> Iterator[ColumnCache | None]:
    """A cache of every column that a pass before the last may read, or None for a frame.

    If the corpus is small and slow to read, the cache has all columns, and serves the last pass.
    """
    source, rows = pipeline.source, outputs.kept or outputs.removed
    if not isinstance(source, FileSource):
        yield None
        return
    wanted = {count_column}.union(*(step.inputs for step in pipeline.steps))
    # The output, and the shuffles of a step, each take about as much room as the input at most.
    paths = [each.path for each in (rows and rows.location, pipeline.work) if each and each.local]
    needs = dict.fromkeys(paths if pipeline.work else [*paths, scratch_folder()], source.bytes)
    with stores.cache_folder(needs) as folder:
        slow = _is_slow_to_read(source.corpus)
        small = source.bytes < WHOLE_SHARE * psutil.virtual_memory().available
        whole = rows and slow and small and folder.is_shared and folder.has_room(3 * source.bytes)
        columns = None if whole else [name for name in source.schema.names if name in wanted]
        # Filling and reading the cache cost about as much as parsing a plain local file twice.
        yield ColumnCache(folder, columns, least_passes=2 if slow else 3)


def _is_slow_to_read(corpus: Corpus) -> bool:
    if any(format.codecs for format in corpus.formats):
        return True
    return any(file.compression or not file.location.local for file in corpus.contents)
