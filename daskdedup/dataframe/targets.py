"""All that a job writes. Every refusal comes before the job, which may take hours."""

from collections.abc import Sequence

from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.dataframe.sources import FileSource
from daskdedup.errors import OptionError, OutputError
from daskdedup.files.corpus import Format
from daskdedup.files.location import Location, StorageOptions, Url, locate
from daskdedup.files.output import Output, refuse_overlap
from daskdedup.formats.index import IndexWriter
from daskdedup.methods.lines import Lines


class Targets:
    """Hands out a job's writers, none of which overlaps another or anything that the job reads."""

    def __init__(self, pipeline: Pipeline, overwrite: bool, options: StorageOptions) -> None:
        self._pipeline, self._overwrite, self._options = pipeline, overwrite, options
        self._folders: list[Location] = []

    def output(self, url: Url, format: Format | None) -> Output:
        inputs = self._pipeline.inputs
        return Output(self._claim(url), inputs=inputs, format=format, overwrite=self._overwrite)

    def removed(self, url: Url, format: Format | None) -> Output:
        if self._pipeline.feeders:
            raise OptionError(
                "removed needs the methods to follow one another, and write to follow them. Do "
                "other Dask operations first, or pass mark=True and select the rows yourself."
            )
        if all(step.mark for step in self._pipeline.steps):
            raise OptionError("removed needs a method that removes rows, and mark keeps them all.")
        return self.output(url, format)

    def index(self, url: Url) -> IndexWriter:
        steps, inputs = self._pipeline.steps, self._pipeline.inputs
        if not steps or isinstance(steps[-1].method, Lines):
            raise OptionError("save_index needs minhash, exact or sentences just before write.")
        if steps[-1].group_by:
            raise OptionError("An index knows no groups. Give either group_by or save_index.")
        location = self._claim(url)
        return IndexWriter(location, steps[-1].method, inputs=inputs, overwrite=self._overwrite)

    def file(self, url: Url) -> Location:
        return side_file(url, self._pipeline, self._folders, self._options)

    def _claim(self, url: Url) -> Location:
        folder = locate(url, self._options)
        refuse_overlap(folder, self._folders)
        for step in (step for each in self._pipeline.within() for step in each.steps):
            refuse_overlap(folder, [index.location for index in step.indexes])
            if step.checkpoints:
                step.checkpoints.keep_out_of(folder)
        self._folders.append(folder)
        return folder


def side_file(
    url: Url, pipeline: Pipeline, folders: Sequence[Url | Location], options: StorageOptions
) -> Location:
    """The place for a summary or a report, beside the output `folders`."""
    location = locate(url, options)
    if any(locate(folder, options).holds(location) for folder in folders):
        raise OutputError(f"{location} lies in an output folder, which holds data only. Move it.")
    if location.fs.isdir(location.path):
        raise OutputError(f"{location} is a folder. Name a file.")
    if location.fs.exists(location.path):
        for each in pipeline.within():
            if isinstance(each.source, FileSource) and any(map(location.holds, each.source.files)):
                raise OutputError(f"{location} is one of the inputs. Name another file.")
    return location
