"""The output folder: batches stream into staged files, which appear together at the end."""

from collections.abc import Iterable, Sequence
from functools import partial

import pyarrow as pa

from daskdedup.errors import OutputError
from daskdedup.files import formats
from daskdedup.files.corpus import Corpus
from daskdedup.files.formats import Kind
from daskdedup.files.listing import is_hidden
from daskdedup.files.location import Location, StorageOptions, Url, locate
from daskdedup.files.staging import StagedFolder
from daskdedup.files.writer import Writer


class Output:
    """Use a `writer` in each task, and give `folder` and their files to `run_and_commit`.

    `inputs` is everything that the job reads. The output may neither lie within any of it nor
    hold any. An Output is cheap to pickle.
    """

    def __init__(
        self,
        path: Url | Location,
        *,
        inputs: Iterable[Corpus | Url | Location],
        format: str | None = None,
        overwrite: bool = False,
        storage_options: StorageOptions = None,
    ) -> None:
        self.location = locate(path, storage_options)
        self._format = None if format is None else formats.named(format)
        inputs = list(inputs)
        self._schema = _stored_schema([each for each in inputs if isinstance(each, Corpus)])
        suffixes: set[str] = set()
        for each in inputs:
            if isinstance(each, Corpus):
                suffixes |= each.suffixes
                refuse_overlap(self.location, each.sources)
            else:
                refuse_overlap(self.location, [locate(each, storage_options)])
        replaceable = partial(_is_data_file, bare_json=".json" in suffixes)
        self.folder = StagedFolder(self.location, overwrite=overwrite, replaceable=replaceable)

    def writer(self) -> Writer:
        return Writer(self.folder, self._format, self._schema)


def refuse_overlap(target: Location, sources: Iterable[Location]) -> None:
    for source in sources:
        if source.holds(target):
            raise OutputError(f"The output {target} lies within {source}. Name a folder outside.")
        if target.holds(source):
            raise OutputError(f"The output {target} holds {source}. Name another folder.")


def _stored_schema(corpora: Sequence[Corpus]) -> pa.Schema | None:
    """The inputs' schema with its metadata, for rows that have since been through pandas."""
    if not corpora or any(each.metadata != corpora[0].metadata for each in corpora):
        return None
    return corpora[0].schema.with_metadata(corpora[0].metadata)


def _is_data_file(name: str, bare_json: bool) -> bool:
    """Most files named *.json are settings or results, unless this job writes such files."""
    if any(map(is_hidden, name.split("/"))):
        return False
    kind = Kind.of(name)
    return bool(kind.formats) and (bare_json or kind.suffix.lower() != ".json")
