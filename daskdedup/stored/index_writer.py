"""Writes an index. docs/index-format.md describes the files."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_128_hexdigest

from _daskdedup.keys.rows import run_starts
from daskdedup.errors import DataError
from daskdedup.files.commit.staging import Staged, StagedFolder
from daskdedup.files.storage.location import Location
from daskdedup.methods.core.documents import ROW_BITS, Rows
from daskdedup.methods.core.method import Method
from daskdedup.options import as_json
from daskdedup.stored.index import DOCUMENTS, KEYS, holders_name, indexed_of, layout_of
from daskdedup.stored.manifest import MANIFEST, IndexPart, Manifest
from daskdedup.stored.settings import TextSettings, language_of, settings_of, shorthands_of
from daskdedup.versions import version

STEP_FOLDER = re.compile(r"steps/\d+-[^/]+/")
OUR_FILE = re.compile(
    r"(index|holders|documents)/(bucket_\d+/)?part-\d+[\w.-]+(index|holders|documents)"
)


def index_folder(location: Location, overwrite: bool = False) -> StagedFolder:
    """The folder of an index that is to be written. `overwrite` replaces nothing but an index."""
    return StagedFolder(location, overwrite=overwrite, replaceable=partial(_is_ours, location))


def step_folder(number: int, method: Method) -> str:
    """The sub-folder for the step with this `number`. The last step has none."""
    return f"steps/{number}-{method.name}"


class StagedPart(NamedTuple):
    """A file of an index that waits for the commit."""

    staged: Staged
    part: IndexPart


@dataclass(frozen=True)
class IndexWriter:
    """A writer of one step's files into an index's staging folder, which any worker can use.

    The caller commits the files that `finish` returns.
    """

    folder: StagedFolder
    method: Method
    text: TextSettings = TextSettings()
    id_type: pa.DataType | None = None
    columns: Sequence[str] = ()  # this and the next three are as in `Manifest`
    after: Sequence[str] = ()
    after_paths: Sequence[str] = ()
    earlier_steps: Sequence[str] = ()
    within: str = ""  # the step's sub-folder

    def write_keys(self, bucket: int, part: int, keys: Rows) -> list[StagedPart]:
        """Write a file of the distinct hashes in `keys`, and one of the first document of each.

        `keys` are sorted rows `[hash..., document]` of one bucket. The number `part` goes into the
        files' names. Returns the staged files.
        """
        layout = layout_of(indexed := indexed_of(self.method))
        if not len(keys := keys[run_starts(keys, layout.columns)]):
            return []
        name = KEYS + indexed.file.format(bucket=bucket, name=f"part-{part:05d}")
        files = {
            name: layout.encode(keys[:, :-1]),
            holders_name(name): _parquet(pa.table({"document": keys[:, -1].copy()})),
        }
        return [self._entry(name, data, bucket, keys[:, 0]) for name, data in files.items()]

    def write_documents(self, table: pa.Table) -> list[StagedPart]:
        """Write a file with what the index stores of some documents, and return the staged file.

        `table` has a row for each of some consecutive documents of one partition.
        """
        if not len(documents := table["document"].to_numpy()):
            return []
        partition, row = divmod(int(documents[0]), 1 << ROW_BITS)
        name = f"{DOCUMENTS}part-{partition:05d}-{row}.documents"
        return [self._entry(name, _parquet(table), 0, documents)]

    def finish(self, entries: Iterable[StagedPart], digest: str, documents: int) -> list[Staged]:
        """Write the manifest, and return all of the index's staged files for the commit.

        `entries` are what `write_keys` and `write_documents` returned. `digest` is a hash of all
        the texts in the corpus, by which a later job notices that the index was made from its own
        input. `documents` is the number of documents in the corpus.
        """
        entries, method = list(entries), self.method
        language, tokenizer = language_of(method)
        manifest = Manifest(
            method=method.name,
            configuration=settings_of(method) | as_json(vars(self.text)),
            shorthands=shorthands_of(method),
            language=language,
            tokenizer=tokenizer,
            id_type=self.id_type and str(self.id_type),
            versions={"daskdedup": version("daskdedup"), **method.fingerprint()},
            digest=digest,
            documents=documents,
            files=tuple(sorted(entry.part for entry in entries)),
            columns=tuple(self.columns),
            after=tuple(self.after),
            after_paths=tuple(self.after_paths),
            earlier_steps=tuple(self.earlier_steps),
        )
        return [*(entry.staged for entry in entries), self._stage(MANIFEST, manifest.encode())]

    def _entry(self, name: str, data: bytes, bucket: int, ascending: Rows) -> StagedPart:
        first, last = ascending[[0, -1]].tolist()
        part = IndexPart(name, bucket, len(data), first, last, xxh3_128_hexdigest(data))
        return StagedPart(self._stage(name, data), part)

    def _stage(self, name: str, data: bytes) -> Staged:
        staged: list[Staged] = []
        with (
            self.folder.create(posixpath.join(self.within, name), staged) as file,
            self.folder.explained(),
        ):
            file.write(data)
        return staged[0]


def _parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    encoding = {"document": "BYTE_STREAM_SPLIT"}  # few of a number's bytes vary
    pq.write_table(
        table,
        sink,
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,
        column_encoding=encoding,
    )
    return bytes(sink.getvalue())


def _is_ours(index: Location, name: str) -> bool:
    if step := STEP_FOLDER.match(name):
        return _is_ours(index / step[0].rstrip("/"), name[step.end() :])
    if name != MANIFEST:
        return OUR_FILE.fullmatch(name) is not None
    try:
        Manifest.read(index)
    except DataError:
        return False
    return True
