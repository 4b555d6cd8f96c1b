"""All that a job writes. Every refusal comes before the job, which may take hours."""

from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.errors import OptionError, OutputError
from daskdedup.files.location import Location, StorageOptions, Url, locate
from daskdedup.files.output import Output, refuse_overlap
from daskdedup.methods.lines import Lines
from daskdedup.stored.index import IndexWriter


class Targets:
    """Hands out a job's writers, none of which overlaps another or anything that the job reads."""

    def __init__(self, pipeline: Pipeline, overwrite: bool, options: StorageOptions) -> None:
        self._pipeline, self._overwrite, self._options = pipeline, overwrite, options
        self._steps = [step for each in pipeline.within() for step in each.steps]
        self._indexes = [index.location for step in self._steps for index in step.indexes]
        self._taken: list[Location] = []

    def output(self, url: Url, format: str | None) -> Output:
        inputs = self._pipeline.corpora
        return Output(self._claim(url), inputs=inputs, format=format, overwrite=self._overwrite)

    def removed(self, url: Url, format: str | None) -> Output:
        if self._pipeline.feeders:
            raise OptionError(
                "removed needs the methods to follow one another, and write to follow them. Do "
                "other Dask operations first, or pass mark=True and select the rows yourself."
            )
        if all(step.mark for step in self._pipeline.steps):
            raise OptionError("removed needs a method that removes rows, and mark keeps them all.")
        return self.output(url, format)

    def index(self, url: Url) -> IndexWriter:
        steps = self._pipeline.steps
        if not steps or isinstance(steps[-1].method, Lines):
            raise OptionError("save_index needs minhash, exact or sentences just before write.")
        if steps[-1].group_by:
            raise OptionError("An index knows no groups. Give either group_by or save_index.")
        location = self._claim(url)
        return IndexWriter(location, steps[-1].method, overwrite=self._overwrite)

    def file(self, url: Url) -> Location:
        """The place for a summary or a report. Ask for it after the folders."""
        file = locate(url, self._options)
        for other in self._taken + self._indexes + self._pipeline.sources:
            if other.holds(file) or file.holds(other):
                raise OutputError(
                    f"{file} overlaps {other}, which the job uses. Name another file."
                )
        file.check_writable()
        self._taken.append(file)
        return file

    def _claim(self, url: Url) -> Location:
        folder = locate(url, self._options)
        refuse_overlap(folder, self._taken + self._indexes + self._pipeline.sources)
        for step in self._steps:
            if step.checkpoints:
                step.checkpoints.keep_out_of(folder)
        self._taken.append(folder)
        return folder
