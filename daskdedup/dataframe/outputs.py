"""Everything that a job writes. An output that cannot work is refused before the job starts."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from daskdedup.dataframe.options import JobOptions
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.engine.graph.tokens import token_of
from daskdedup.engine.output.explanations import EXPLANATION
from daskdedup.engine.output.last_pass import StepResult, Written
from daskdedup.engine.output.sharding import write_shards
from daskdedup.engine.progress import Progress
from daskdedup.engine.run import stores
from daskdedup.errors import DataError, OptionError, OutputError
from daskdedup.files.commit.lease import DEFAULT_TIMING, Timing
from daskdedup.files.commit.limits import refuse_irreplaceable, refuse_target
from daskdedup.files.commit.staging import FILES, Staged
from daskdedup.files.commit.transaction import Commit
from daskdedup.files.storage.location import Location, StorageOptions, Url, locate
from daskdedup.files.write.output import Output, refuse_overlap
from daskdedup.files.write.rejected import RejectedOutput
from daskdedup.files.write.table_file import TableFile
from daskdedup.methods import METHODS
from daskdedup.options import options_of
from daskdedup.stored.archive import relative_paths
from daskdedup.stored.index_writer import IndexWriter, StagedPart, index_folder, step_folder
from daskdedup.stored.settings import TextSettings


class Outputs:
    """A job's writers, none of which overlaps another or anything that the job reads."""

    def __init__(
        self,
        pipeline: Pipeline,
        options: JobOptions,
        storage: StorageOptions,
        columns: Sequence[str] | None = None,
        only_last_index: bool = False,
    ) -> None:
        self._pipeline, self._options, self._storage = pipeline, options, storage
        steps = [step for each in pipeline.within() for step in each.steps]
        self._taken = [index.location for step in steps for index in step.other.indexes]
        self._taken += pipeline.sources
        self.kept = None if options.output is None else self._kept(options.output, columns)
        self.removed = None if options.removed is None else self._removed(options.removed)
        self.rejected = None if options.rejected is None else self._rejected(options.rejected)
        self.indexes: dict[int, IndexWriter] = {}  # by their steps' places in the pipeline
        if options.save_index is not None:
            self.indexes = self._indexes(options.save_index, only_last_index)
        self.report = None if options.report is None else self._file(options.report)
        self.summary = None if options.summary is None else self._file(options.summary)
        leaked = options.leaked_items
        self.leaked_items = None if leaked is None else self._leaked_items(leaked)
        if options.dry_run:
            self.kept, self.removed, self.rejected, self.indexes = None, None, None, {}

    @property
    def staging(self) -> Location | None:
        """The folder in which the first output's files wait for the commit, if there is one."""
        writers = self.kept, self.removed, *self.indexes.values()
        return next((each.folder.staging / FILES for each in writers if each), None)

    def commit(
        self, token: str, progress: Progress | None, timing: Timing = DEFAULT_TIMING
    ) -> Commit:
        """Make the `Commit` of all these outputs. The job does its work within its `with` block.

        `token` is a string for anything that decides the files besides the pipeline and the
        options, such as a choice of columns. `timing` has the lease's time limits.
        """
        options, index = self._options, next(iter(self.indexes.values()), None)
        writers = self.kept, self.removed, index, self.rejected
        # The commit adds the folders to the token itself, whatever their spelling.
        settings = [
            each.value
            for each in options_of(options)
            if not (each.takes_path or each.name == "overwrite")
        ]
        pipeline, texts = self._pipeline, {"summary": self.summary, "report": self.report}
        texts["leaked_items"] = self.leaked_items.location if self.leaked_items else None
        return Commit(
            [writer.folder for writer in writers if writer],
            job=token_of(self._pipeline.token, token, settings, list(map(bool, writers))),
            text_files={key: file for key, file in texts.items() if file},
            resumable=stores.resumable(pipeline.source, pipeline.steps, pipeline.work) is not None,
            progress=progress,
            timing=timing,
        )

    def finish(self, written: Written, progress: Progress | None) -> Written:
        """Finish the files of rows that the last pass staged, and return `written` updated.

        The rows are cut into shards, if `shard_size` is set. If the input is a saved Hugging Face
        dataset, the files that describe one are added.
        """

        def finished(output: Output | None, files: list[Staged], name: str) -> list[Staged]:
            if output and (shards := output.shards(files)):
                files = write_shards(shards, name, progress)
            return output.described(files, f"{self._pipeline.token} {name}") if output else files

        kept = finished(self.kept, written.kept, "shard")
        removed = finished(self.removed, written.removed, "shard removed")
        return replace(written, kept=kept, removed=removed)

    def files(
        self, written: Written, index_files: Sequence[list[StagedPart]], steps: Sequence[StepResult]
    ) -> list[list[Staged]]:
        """The staged files of each output folder: the kept rows, the removed rows and the index.

        Only the folders that the job writes are listed. `index_files` has those of each writer in
        `indexes`, whose manifests this writes.
        """
        rows = (self.kept, written.kept), (self.removed, written.removed)
        files = [staged for output, staged in rows if output]
        own, index = steps[len(steps) - len(self._pipeline.steps) :], list[Staged]()
        for (place, writer), parts in zip(self.indexes.items(), index_files, strict=True):
            statistics = own[place].statistics
            index += writer.finish(parts, statistics.digest, statistics.documents)
        return files + [index] * bool(index)

    def _kept(self, url: Url, columns: Sequence[str] | None) -> Output:
        added, count = self._pipeline.added, self._options.count_column
        if count is not None and count not in self._pipeline.source.schema.names:
            added = [*added, pa.field(count, pa.int64())]
        if columns and count is not None and count not in columns:
            columns = [*columns, count]
        return self._rows(url, added, columns, [] if count is None else [count])

    def _rows(
        self,
        url: Url,
        added: Sequence[pa.Field],
        columns: Sequence[str] | None = None,
        replaced: Sequence[str] = (),
    ) -> Output:
        return Output(
            self._claim(url),
            inputs=self._pipeline.corpora,
            mirrored=self._pipeline.reads_files,
            columns=columns,
            added=added,
            edited=self._pipeline.edited.union(replaced),
            format=self._options.format,
            compression=self._options.compression,
            shard_size=self._options.shard_size,
            overwrite=self._options.overwrite,
        )

    def _removed(self, url: Url) -> Output:
        if self._pipeline.feeders:
            raise OptionError(
                "removed needs the methods to follow one another, and write to follow them. Do "
                "other Dask operations first, or pass mark=True and select the rows yourself."
            )
        if not self._pipeline.steps:
            raise OptionError(
                "removed needs a method, and this job has none. A method on a frame in memory has "
                "run already, so give the frame and the steps to a Job instead."
            )
        if all(step.mark for step in self._pipeline.steps):
            raise OptionError("removed needs a method that removes rows, and mark keeps them all.")
        for name in EXPLANATION.names if self._options.explain else ():
            if name in self._pipeline.source.schema.names:
                raise DataError(f"explain would add {name!r}, a column that exists. Rename it.")
        return self._rows(url, list(EXPLANATION) if self._options.explain else [])

    def _rejected(self, url: Url) -> RejectedOutput:
        if not self._pipeline.reads_files:
            raise OptionError(
                "rejected needs rows that come straight from files. Give a Job the paths and the "
                "steps."
            )
        return RejectedOutput(self._claim(url), self._options.overwrite)

    def _indexes(self, url: Url, only_last: bool) -> dict[int, IndexWriter]:
        """A writer for each step that can have an index, or for `only_last` of all steps."""
        steps = list(enumerate(self._pipeline.steps))[-1 if only_last else 0 :]
        if not (steps := [each for each in steps if "index" in each[1].method.supports]):
            names = [name for name, kind in METHODS.items() if "index" in kind.supports]
            raise OptionError(f"An index needs a step of one of these: {', '.join(names)}.")
        if not (steps := [each for each in steps if not each[1].reader.group_by]):
            raise OptionError("An index knows no groups. Give either group_by or save_index.")
        folder = index_folder(root := self._claim(url), self._options.overwrite)
        earlier = {place: step_folder(place + 1, step.method) for place, step in steps[:-1]}
        return {
            place: IndexWriter(
                folder,
                step.method,
                TextSettings.of(step.reader.content),
                step.id_type,
                columns=list(map(str, step.reader.content.columns)),
                after=[each.digest for each in step.other.indexes if each.digest],
                after_paths=relative_paths(
                    [each.location for each in step.other.indexes], root / earlier.get(place, "")
                ),
                earlier_steps=() if place in earlier else list(earlier.values()),
                within=earlier.get(place, ""),
            )
            for place, step in steps
        }

    def _leaked_items(self, url: Url) -> TableFile:
        if not any(step.other.benchmarks for each in self._pipeline.applied for step in each.steps):
            raise OptionError(
                "leaked_items needs a decontaminate step, and this job has none. On a frame in "
                "memory the method has run already, so give the frame and the step to a Job."
            )
        return TableFile.at(self._file(url))

    def _file(self, url: Url) -> Location:
        file = locate(url, self._storage)
        refuse_target(file)
        for other in self._taken:
            if other.holds(file) or file.holds(other):
                raise OutputError(
                    f"{file} overlaps {other}, which the job uses. Name another file."
                )
        file.require_writable()
        refuse_irreplaceable(file)
        self._taken.append(file)
        return file

    def _claim(self, url: Url) -> Location:
        folder = locate(url, self._storage)
        refuse_target(folder)
        refuse_overlap(folder, self._taken)
        for pipeline in self._pipeline.within():
            pipeline.keep_work_out_of(folder)
        self._taken.append(folder)
        return folder
