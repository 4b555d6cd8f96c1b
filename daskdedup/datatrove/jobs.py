"""Runs one of datatrove's four MinHash stages on Dask: all of its tasks, or a single one."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from operator import methodcaller
from typing import Any, NamedTuple, Self

import dask
import numpy as np
import pyarrow as pa
from dask.tokenize import tokenize

from daskdedup.datatrove import stages
from daskdedup.datatrove.folders import RecordWriter, SharedFolder
from daskdedup.datatrove.sizes import DatatroveSizes
from daskdedup.datatrove.verdicts import TaskVerdicts
from daskdedup.engine.progress import Progress, Tracker
from daskdedup.engine.run import runtime
from daskdedup.errors import DataError, OptionError
from daskdedup.files.batch import Batch
from daskdedup.files.commit.limits import refuse_target
from daskdedup.files.commit.staging import Staged, StagedFolder
from daskdedup.files.commit.transaction import Commit, Finished
from daskdedup.files.errors import explained
from daskdedup.files.read.corpus import Corpus
from daskdedup.files.read.partitions import FilePartition
from daskdedup.files.storage.file import File
from daskdedup.files.storage.location import Location
from daskdedup.files.tables import select_rows
from daskdedup.files.write.output import Output, refuse_overlap
from daskdedup.files.write.writer import Folder, RowWriter, Writer, with_rows
from daskdedup.inputs.columns import Column
from daskdedup.methods.core.documents import Documents, Mask
from daskdedup.methods.minhash.chained import Chained
from daskdedup.stored import layouts, records
from daskdedup.text.arrow import InvalidTextError, as_texts, is_text, offsets_of

SIZES_SETTING = "daskdedup.datatrove"  # in Dask's settings, with the fields of `DatatroveSizes`

Tick = Callable[[float], None]  # reports progress. It takes the share of a task that is finished


def _configured_sizes() -> DatatroveSizes:
    return DatatroveSizes(**dask.config.get(SIZES_SETTING, {}))


class TaskResult(NamedTuple):
    counts: Counter[str]
    files: Sequence[list[Staged]]  # the files written, in a list for each output folder


@dataclass(frozen=True)
class TaskInput:
    """The input of one task. As in datatrove, that is the files `[rank::world_size]`."""

    partition: FilePartition
    column: Column

    @classmethod
    def all(cls, corpus: Corpus, name: str, world_size: int) -> list[Self]:
        column = Column.find(name, corpus.schema, "--column")
        if not is_text(column.type):
            raise DataError(f"Column {name!r} holds {column.type}, not text. Set --column.")
        files = [list(run) for _, run in groupby(corpus.parts(), key=lambda part: part.file)]
        inputs = []
        for rank in range(world_size):
            own = (part for file in files[rank::world_size] for part in file)
            inputs.append(cls(FilePartition.of(own, corpus.schema), column))
        return inputs

    def read(self, tick: Tick, *, whole: bool) -> Iterator[tuple[Batch, pa.LargeStringArray, Mask]]:
        """Yield each batch, its texts, and a mask of the rows that have text.

        datatrove's readers skip the other rows. Without `whole`, only the text's column is read.
        """
        rows = 0
        for batch in self.partition.read(None if whole else self.column.path[:1]):
            try:
                texts = as_texts(self.column.get(batch.table)).fill_null("")
            except InvalidTextError as error:
                raise DataError(f"{batch.where(error.row)} is not UTF-8. Repair it.") from None
            yield batch, texts, np.diff(offsets_of(texts)) > 0
            rows += len(texts)
            tick(rows / max(self.partition.rows, rows + 1))


@dataclass(frozen=True)
class StageJob:
    """A run of one of datatrove's four MinHash stages: all its tasks, or only the task `rank`.

    Without a `rank`, its output appears whole or not at all.
    """

    output: Location
    world_size: int | None = None
    rank: int | None = None
    overwrite: bool = False
    progress: Progress | None = None
    settings: str = ""  # a token of the command's options
    sizes: DatatroveSizes = field(default_factory=_configured_sizes)

    def signatures(self, method: Chained, corpus: Corpus, column: str) -> Counter[str]:
        inputs = TaskInput.all(corpus, column, self.world_size or corpus.files)
        tasks = [partial(_sign, method, self.sizes, own, rank) for rank, own in enumerate(inputs)]
        return self._write_records("sign", tasks, [corpus], (layouts.SIGNATURES_SUFFIX,))

    def buckets(self, stage: stages.Buckets) -> Counter[str]:
        if stage.index_folder and stage.create_index_name:
            refuse_target(stage.index_folder)
        count = stage.method.layout.buckets
        first, beyond = (stage.signatures / layouts.bucket_name(each) for each in (0, count))
        if not records.list_sizes(first):
            raise DataError(f"{first} has no signatures. Check the path.")
        if records.list_sizes(beyond):
            raise OptionError(f"{beyond} exists, but --num-buckets is {count}. Give the same one.")
        tasks = [partial(_pair, stage, self.sizes, rank) for rank in range(stage.world_size)]
        inputs = [stage.signatures, *filter(None, [stage.index_folder])]
        return self._write_records("find", tasks, inputs, (layouts.PAIRS_SUFFIX,))

    def cluster(self, stage: stages.Cluster) -> Counter[str]:
        if self.world_size not in (None, 1):
            raise OptionError(f"Clustering is one task, not {self.world_size}.")
        if not stage.files(self.sizes.reads):
            raise DataError(f"{stage.pairs} has no {layouts.PAIRS_SUFFIX} files. Check the path.")
        # The only task commits the whole folder, so that no file of an earlier run stays there.
        whole = replace(self, rank=None) if self.rank == 0 else self
        tasks = [partial(_cluster, stage, self.sizes)]
        return whole._write_records("cluster", tasks, [stage.pairs], tuple(layouts.VERDICTS))

    def filter(
        self,
        corpus: Corpus,
        column: str,
        clusters: Location,
        removed: Location | None = None,
        *,
        ids: bool = False,
        sizes: bool = False,
    ) -> Counter[str]:
        inputs = TaskInput.all(corpus, column, self.world_size or corpus.files)
        _refuse_extra_ranks(clusters, len(inputs))
        targets = [self.output, *filter(None, [removed])]
        outputs = [
            Output(target, inputs=[corpus, clusters, *targets[:i]], overwrite=self.overwrite)
            for i, target in enumerate(targets)
        ]
        writers: list[Callable[[], RowWriter]] = [output.writer for output in outputs]
        if self.rank is not None:
            writers = [partial(Writer, SharedFolder(each, self.overwrite)) for each in targets]
        verdicts = partial(TaskVerdicts, clusters, reads=self.sizes.reads, ids=ids, sizes=sizes)
        tasks = [
            partial(_filter, own, partial(verdicts, rank), writers)
            for rank, own in enumerate(inputs)
        ]
        return self._run("filter", tasks, [corpus, clusters], [each.folder for each in outputs])

    def _write_records(
        self,
        name: str,
        tasks: Sequence[Callable[..., TaskResult]],
        inputs: Sequence[Corpus | Location],
        suffixes: tuple[str, ...],
    ) -> Counter[str]:
        refuse_target(self.output)
        for each in inputs:
            refuse_overlap(self.output, each.sources if isinstance(each, Corpus) else [each])
        replaceable = methodcaller("endswith", suffixes)
        staged = StagedFolder(self.output, overwrite=self.overwrite, replaceable=replaceable)
        folder: Folder = staged if self.rank is None else SharedFolder(self.output, self.overwrite)
        return self._run(name, [partial(task, folder) for task in tasks], inputs, [staged])

    def _run(
        self,
        name: str,
        tasks: Sequence[Callable[..., TaskResult]],
        inputs: Sequence[Corpus | Location],
        folders: Sequence[StagedFolder],
    ) -> Counter[str]:
        if self.rank is not None:
            if self.rank >= len(tasks):
                raise OptionError(f"--rank must be below --world-size, which is {len(tasks)}.")
            tasks, inputs, folders = [tasks[self.rank]], [], []
        tracker = Tracker(name, len(tasks))
        work = [partial(_watched, task, tracker, number) for number, task in enumerate(tasks)]
        job = tokenize(name, self.settings, len(tasks), list(map(_token, inputs)))
        with Commit(folders, job=job, progress=self.progress) as commit:
            if (earlier := commit.resume()) is not None:
                return Counter(earlier)
            results = runtime.call_each(name, work, self.progress)
            counts = Counter(tasks=len(tasks))
            for result in results:
                counts.update(result.counts)
            files = [[file for r in results for file in r.files[i]] for i in range(len(folders))]
            return Counter(commit.finish(Finished(list(map(with_rows, files)), counts)))


def _token(source: Corpus | Location) -> str:
    """A token of an input, which changes whenever one of its files does."""
    if isinstance(source, Corpus):
        return source.token
    with explained(DataError, f"Cannot list {source}"):
        found = sorted(source.fs.find(source.resolve().path, detail=True).items())
    files = (File.of(source, info | {"type": "file"}) for _, info in found)
    return tokenize([path for path, _ in found], [(file.size, file.version) for file in files])


def _refuse_extra_ranks(clusters: Location, world_size: int) -> None:
    suffix = layouts.REMOVALS_SUFFIX
    names = {name for name in records.list_sizes(clusters) if name.endswith(suffix)}
    if not names:
        warnings.warn(f"{clusters} lists nothing to remove. Is it the right folder?", stacklevel=1)
    if extra := names - {layouts.verdicts_name(rank, suffix) for rank in range(world_size)}:
        raise OptionError(
            f"{clusters / min(extra)} is for none of the {world_size} tasks. Give the same "
            "--world-size as for the signatures."
        )


def _watched(task: Callable[..., TaskResult], tracker: Tracker, number: int) -> TaskResult:
    tick = partial(tracker.advance, number)
    tick(0)
    result = task(tick, tracker.threads())
    tick(1)
    return result


def _sign(
    method: Chained,
    sizes: DatatroveSizes,
    own: TaskInput,
    rank: int,
    folder: Folder,
    tick: Tick,
    threads: int,
) -> TaskResult:
    counts: Counter[str] = Counter()

    def batches() -> Iterator[Documents]:
        for _, texts, seen in own.read(tick, whole=False):
            documents = Documents.of(texts if seen.all() else texts.filter(seen), counts["total"])
            counts["total"] += len(documents)
            yield documents

    output = RecordWriter(folder)
    counts["signed"] = stages.write_signatures(method, batches(), rank, output, sizes, threads)
    return TaskResult(counts, [output.files])


def _pair(
    stage: stages.Buckets, sizes: DatatroveSizes, rank: int, folder: Folder, tick: Tick, _: int
) -> TaskResult:
    output = RecordWriter(folder)
    return TaskResult(stage.run(rank, output, sizes.reads, partial(tick, 0)), [output.files])


def _cluster(stage: stages.Cluster, sizes: DatatroveSizes, folder: Folder, *_: Any) -> TaskResult:
    output = RecordWriter(folder)
    document, survivor = stage.run(output, sizes.reads).T[:2]
    clusters = int(np.count_nonzero(document == survivor))
    return TaskResult(
        Counter(clusters=clusters, to_remove=len(document) - clusters), [output.files]
    )


def _filter(
    own: TaskInput,
    open_verdicts: Callable[[], TaskVerdicts],
    open_writers: Sequence[Callable[[], RowWriter]],
    tick: Tick,
    _: int,
) -> TaskResult:
    verdicts, counts = open_verdicts(), Counter[str]()
    if verdicts.missing:
        raise DataError(f"{verdicts.missing[0]} is missing. Have `daskdedup cluster` save it.")
    with ExitStack() as stack:
        writers = [stack.enter_context(open_writer()) for open_writer in open_writers]
        for batch, _texts, seen in own.read(tick, whole=True):
            keep, marks = verdicts.take(seen)
            table = batch.table
            for name, values in marks.items():
                if name in table.column_names:
                    raise DataError(f"{batch.origin.path} already has a column {name!r}.")
                table = table.append_column(name, pa.array(values))
            for writer, rows in zip(writers, (keep, ~keep), strict=False):
                writer.write(replace(batch, table=select_rows(table, rows)))
            counts.update(forwarded=int(keep.sum()), dropped=int((~keep).sum()))
        verdicts.require_used_up()
    return TaskResult(counts, [writer.files for writer in writers])
