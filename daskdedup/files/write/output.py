"""The output folder: batches stream into staged files, which appear together at the end."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from posixpath import basename, splitext

import pyarrow as pa

from daskdedup.errors import OutputError
from daskdedup.files import formats
from daskdedup.files.batch import RECORD, Batch, Origin
from daskdedup.files.commit.limits import refuse_names, refuse_target
from daskdedup.files.commit.staging import Staged, StagedFolder
from daskdedup.files.formats import FileType, Format
from daskdedup.files.read import saved_datasets
from daskdedup.files.read.cards import CARD
from daskdedup.files.read.corpus import Corpus
from daskdedup.files.read.partitions import FilePart
from daskdedup.files.read.saved_datasets import folder_of
from daskdedup.files.read.skipping import is_dotted, is_hidden
from daskdedup.files.read.splits import series_of_shard, shard_name
from daskdedup.files.sizes import DEFAULT_SIZES
from daskdedup.files.storage.location import Location, StorageOptions, Url, locate
from daskdedup.files.write.conversion import Conversion
from daskdedup.files.write.dataset_card import CardUpdate, DataFile
from daskdedup.files.write.shards import Shards, ShardSize, Spool, shard_tasks
from daskdedup.files.write.writer import RowWriter, Writer


class Output:
    """One output folder of rows. Use a `writer` in each task, and commit their files in `folder`.

    `inputs` is everything that the job reads. The output may neither lie within any of it nor hold
    any. If `mirrored` is set, the rows come straight from the first corpus among the inputs, and
    their files are named after its files.

    The rows have the corpus's columns and those `added`, or only some `columns` of these. `edited`
    names every column that a method may have changed, so the writer need not compare the others.

    An Output is pickled without its corpus, so it is cheap to send with a task.
    """

    def __init__(
        self,
        path: Url | Location,
        *,
        inputs: Iterable[Corpus | Url | Location],
        mirrored: bool = True,
        columns: Sequence[str] | None = None,
        added: Sequence[pa.Field] = (),
        edited: Collection[str] | None = None,
        format: str | None = None,
        compression: str | None = None,
        shard_size: int | str | None = None,
        overwrite: bool = False,
        storage_options: StorageOptions = None,
    ) -> None:
        self.location = locate(path, storage_options)
        refuse_target(self.location)
        inputs = list(inputs)
        corpora = [each for each in inputs if isinstance(each, Corpus)]
        for each in inputs:
            sources = each.sources if isinstance(each, Corpus) else [locate(each, storage_options)]
            refuse_overlap(self.location, sources)
        chosen = None if format is None else formats.named(format)
        self._conversion = Conversion(chosen, compression, _stored_schema(corpora), edited)
        self._size = None if shard_size is None else ShardSize.of(shard_size)
        self._spool_bytes = (corpora[0].sizes if corpora else DEFAULT_SIZES).spool_bytes
        self._corpus = corpus = corpora[0] if mirrored and corpora else None
        self._columns, self._added = columns, list(added)
        origins = [part.origin for part in corpus.parts()] if corpus else [Origin("", "")]
        written = list(map(self._conversion.origin, origins))
        self._conversion.validate(origins, self.location, sharded=self._size is not None)
        in_folders = {name for origin in origins for name in origin.folder_columns}
        for part, origin in zip(corpus.parts() if corpus else (), written, strict=False):
            assert origin.format
            origin.format.require_columns(self._names_in_file(part, in_folders), origin)
        self._saved = _saved_folders(corpus, chosen) if corpus else []
        endings = {_ending(each.name + each.suffix) for each in written}
        if self._saved:
            endings.update(saved_datasets.NAMES)
        if corpus and corpus.cards:
            endings.add(CARD)
        documents = any(each.format and each.format.one_document for each in written)
        replaceable = partial(_is_data_file, endings=endings, documents=documents)
        self.folder = StagedFolder(self.location, overwrite=overwrite, replaceable=replaceable)
        refuse_names(self.folder.target, self._foreseen_files(written))

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_corpus": None}

    def restrict_to(self, corpus: Corpus) -> None:
        """Mirror `corpus`, which is the first one without the files that cannot be read."""
        self._corpus = corpus

    def writer(self) -> RowWriter:
        if self._size:
            return Spool(self.folder, self._conversion, self._size, self._spool_bytes)
        return Writer(self.folder, self._conversion)

    def shards(self, files: Sequence[Staged]) -> list[Shards]:
        """The tasks that cut the writers' spooled files into shards, or [] without a shard size."""
        if not self._size:
            return []
        series: dict[str, list[Staged]] = {}
        for file in files:
            series.setdefault(file.name, []).append(file)
        tasks: list[Shards] = []
        for name, spooled in series.items():
            origin = Origin("", "")
            if self._corpus:
                origin = self._corpus.series[name].origin_as_read(self._corpus.schema)
            origin = self._conversion.origin(origin)
            if not origin.suffix:
                origin = replace(origin, suffix=FileType.of(origin.name, origin.format).suffix)
            conversion = Conversion(compression=self._conversion.compression)
            tasks += shard_tasks(self.folder, conversion, self._size, origin, spooled)
        return tasks

    def described(self, files: Sequence[Staged], token: str) -> list[Staged]:
        """`files`, with any cards, and with the further files that `load_from_disk` needs.

        `token` is a hash of the rows, from which each dataset gets its new fingerprint.
        """
        files, corpus = list(files), self._corpus
        for path, content in self._cards(corpus, files).items() if corpus else ():
            with self.folder.create(path, files) as stream, self.folder.explained():
                stream.write(content)
        if not (corpus and self._saved):
            return files
        data = {folder: list[str]() for folder in self._saved}
        for file in files:
            data.get(folder_of(file.name), []).append(basename(file.name))
        for folder in (folder for folder in self._saved if not data[folder]):
            part = corpus.series[folder]  # a split without rows still needs its columns
            origin = replace(part.origin_as_read(corpus.schema), name=f"{folder}data")
            with Writer(self.folder, self._conversion) as writer:
                writer.write(Batch(self._schema_of(part).empty_table(), origin))
            files += writer.files
            data[folder] += (basename(file.name) for file in writer.files)
        for path, old in corpus.descriptions.items():
            names = data.get(folder_of(path), ())
            text = saved_datasets.updated(path, old, names, corpus.schema.names, token)
            with self.folder.create(path, files) as stream, self.folder.explained():
                stream.write(text)
        return files

    def _cards(self, corpus: Corpus, files: Sequence[Staged]) -> dict[str, bytes]:
        """The new content of each card of the input that has any of `files` below its folder."""
        if not corpus.cards:
            return {}
        targets = ((self._conversion.origin(part.origin), part) for part in corpus.parts())
        mirrored = {origin.name + origin.suffix: part for origin, part in targets}
        below: dict[str, list[DataFile]] = {}
        for name in (file.name for file in files):
            part = corpus.series.get(series_of_shard(name)) if self._size else mirrored.get(name)
            paths = (
                f"{folder}/{CARD}".removeprefix("./") for folder in PurePosixPath(name).parents
            )
            if part and (path := next((each for each in paths if each in corpus.cards), None)):
                file = self._data_file(corpus, part, name.removeprefix(folder_of(path)))
                below.setdefault(path, []).append(file)
        rename, selected = corpus.options.rename or {}, bool(self._columns or corpus.columns)
        return {
            path: CardUpdate(corpus.cards[path], data, rename, selected).content()
            for path, data in below.items()
        }

    def _data_file(self, corpus: Corpus, part: FilePart, path: str) -> DataFile:
        split, format = corpus.contents[part.file].split, self._conversion.format or part.format
        omitted = RECORD, *part.origin.folder_columns
        schema = pa.schema(each for each in self._schema_of(part) if each.name not in omitted)
        typed = part.format.has_types
        return DataFile(
            path, split.places if split else (), schema, format.name != part.format.name, typed
        )

    def _foreseen_files(self, written: Sequence[Origin]) -> list[tuple[str, str]]:
        """The name of each file that the job may write, with its input file, or else ""."""
        if self._size:  # the first shard of a series stands for all
            suffixes = (
                each.suffix or FileType.of(each.name, each.format).suffix for each in written
            )
            shards = (
                shard_name(o.series, 0, 1) + s for o, s in zip(written, suffixes, strict=True)
            )
            files = [(name, "") for name in dict.fromkeys(shards)]
        elif self._corpus:
            files = [(each.name + each.suffix, each.path) for each in written]
        else:
            files = [(f"part-0000000{written[0].suffix}", "")]
        descriptions = self._corpus.descriptions if self._corpus and self._saved else ()
        return [*files, *((name, "") for name in descriptions)]

    def _names_in_file(self, part: FilePart, in_folders: Collection[str]) -> Iterator[str]:
        """The columns of a part's output file. Most formats take any, and never ask for them."""
        yield from (name for name in self._schema_of(part).names if name not in in_folders)

    def _schema_of(self, part: FilePart) -> pa.Schema:
        assert self._corpus
        fields = [*(self._corpus.schema if part.schema is None else part.schema), *self._added]
        return pa.schema(f for f in fields if not self._columns or f.name in self._columns)


def refuse_overlap(target: Location, sources: Iterable[Location]) -> None:
    """Raise if `target` is one of `sources`, lies within one, or holds one."""
    for source in sources:
        if source.holds(target) and target.holds(source):
            raise OutputError(f"The job already reads or writes {source}. Name another folder.")
        if source.holds(target):
            raise OutputError(f"The output {target} lies within {source}. Name a folder outside.")
        if target.holds(source):
            raise OutputError(f"The output {target} holds {source}. Name another folder.")


def _stored_schema(corpora: Sequence[Corpus]) -> pa.Schema | None:
    """The inputs' schema with its metadata, for rows that have since been through pandas."""
    if not corpora or any(each.metadata != corpora[0].metadata for each in corpora):
        return None
    return corpora[0].schema.with_metadata(corpora[0].metadata)


def _saved_folders(corpus: Corpus, format: Format | None) -> list[str]:
    """The folders that are written as saved datasets again. There are none in another format."""
    folders = sorted(saved_datasets.folders_in(corpus.descriptions))
    same = all(format is None or format.name == corpus.series[f].format.name for f in folders)
    return folders if same else []


def _ending(name: str) -> str:
    """A file's suffix, or all of a name such as Makefile."""
    kind = FileType.of(name)
    return kind.suffix if kind.formats else splitext(name)[1] or basename(name)


def _is_data_file(name: str, endings: Collection[str], documents: bool) -> bool:
    """Whether `overwrite` may remove an existing file of the output folder.

    Files that may be notes, scripts or settings count only if this job writes files with their
    ending. `documents` says whether it writes a file for each document.
    """
    if any(map(is_dotted if documents else is_hidden, name.split("/"))):
        return False
    kind = FileType.of(name)
    vague = (not f.takes_others or kind.suffix.lower() in f.vague_suffixes for f in kind.formats)
    return not all(vague) or _ending(name) in endings or basename(name) in endings
