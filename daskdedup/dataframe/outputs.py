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
from daskdedup.files.commit.staging import Staged
from daskdedup.files.commit.transaction import Commit
from daskdedup.files.storage.location import Location, StorageOptions, Url, locate
from daskdedup.files.write.output import Output, refuse_overlap
from daskdedup.methods import METHODS
from daskdedup.options import options_of
from daskdedup.stored.index import IndexWriter, StagedPart
from daskdedup.stored.settings import TextSettings


class Outputs:
    """A job's writers, none of which overlaps another or anything that the job reads."""

    def __init__(
        self,
        pipeline: Pipeline,
        options: JobOptions,
        storage: StorageOptions,
        columns: Sequence[str] | None = None,
    ) -> None:
        self._pipeline, self._options, self._storage = pipeline, options, storage
        steps = [step for each in pipeline.within() for step in each.steps]
        self._taken = [index.location for step in steps for index in step.other.indexes]
        self._taken += pipeline.sources
        self.kept = (
            None if options.output is None else self._rows(options.output, pipeline.added, columns)
        )
        self.removed = None if options.removed is None else self._removed(options.removed)
        self.index = None if options.save_index is None else self._index(options.save_index)
        self.report = None if options.report is None else self._file(options.report)
        self.summary = None if options.summary is None else self._file(options.summary)
        if options.dry_run:
            self.kept = self.removed = self.index = None

    def commit(
        self, token: str, progress: Progress | None, timing: Timing = DEFAULT_TIMING
    ) -> Commit:
        """Make the `Commit` of all these outputs. The job does its work within its `with` block.

        `token` is a string for anything that decides the files besides the pipeline and the
        options, such as a choice of columns. `timing` has the lease's time limits.
        """
        options, writers = self._options, (self.kept, self.removed, self.index)
        # The commit adds the folders to the token itself, whatever their spelling.
        settings = [
            each.value
            for each in options_of(options)
            if not (each.takes_path or each.name == "overwrite")
        ]
        pipeline, texts = self._pipeline, {"summary": self.summary, "report": self.report}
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
        self, written: Written, index_files: list[StagedPart], steps: Sequence[StepResult]
    ) -> list[list[Staged]]:
        """The staged files of each output folder: the kept rows, the removed rows and the index.

        Only the folders that the job writes are listed. This also writes the index's manifest.
        """
        rows = (self.kept, written.kept), (self.removed, written.removed)
        files = [staged for output, staged in rows if output]
        if self.index:
            statistics = steps[-1].statistics
            files.append(self.index.finish(index_files, statistics.digest, statistics.documents))
        return files

    def _rows(self, url: Url, added: Sequence[pa.Field], columns: Sequence[str] | None) -> Output:
        return Output(
            self._claim(url),
            inputs=self._pipeline.corpora,
            mirrored=self._pipeline.reads_files,
            columns=columns,
            added=added,
            edited=self._pipeline.edited,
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
        return self._rows(url, list(EXPLANATION) if self._options.explain else [], None)

    def _index(self, url: Url) -> IndexWriter:
        steps = self._pipeline.steps
        if not (steps and "index" in (step := steps[-1]).method.supports):
            names = [name for name, kind in METHODS.items() if "index" in kind.supports]
            raise OptionError(
                f"An index needs one of these as the last method: {', '.join(names)}."
            )
        if step.reader.group_by:
            raise OptionError("An index knows no groups. Give either group_by or save_index.")
        text, overwrite = TextSettings.of(step.reader.content), self._options.overwrite
        folder = self._claim(url)
        return IndexWriter(folder, step.method, text, id_type=step.id_type, overwrite=overwrite)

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
