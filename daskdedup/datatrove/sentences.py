"""datatrove's sentence steps. Each inherits its arguments and its name, and replaces `run`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import numpy as np
from datatrove.data import Document
from datatrove.pipeline.dedup import sentence_dedup as theirs
from datatrove.utils.typeshelper import Languages

from _daskdedup.keys.rows import sort_rows
from daskdedup.datatrove.bridge import batches, count, location_of, writer_for
from daskdedup.datatrove.folders import DRAFT
from daskdedup.datatrove.sizes import DatatroveSizes
from daskdedup.datatrove.stages import HALF, halves, language_options
from daskdedup.errors import DataError, OptionError
from daskdedup.files.concurrency import concurrently
from daskdedup.files.storage.location import Location
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.references import unnamed
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.sentences import SentenceCuts, Sentences
from daskdedup.stored import layouts, records
from daskdedup.stored.records import RecordFile, RecordLayout, RecordReadSizes


def _method(config: theirs.SentDedupConfig, language: object = None) -> Sentences:
    return Sentences.compatible(config, **language_options(language))


class SentenceDedupSignature(theirs.SentenceDedupSignature):
    """Stage 1: writes the sorted hashes of a task's windows, which are runs of sentences.

    There is a file for each task of stage 2. datatrove calls those tasks finders, and each has its
    own range of hashes.
    """

    _sizes = DatatroveSizes()

    def __init__(
        self,
        output_folder: Any,
        finder_workers: int = 1,
        config: theirs.SentDedupConfig | None = None,
        language: Any = Languages.english,
    ) -> None:
        config = config or theirs.SentDedupConfig()  # datatrove fails on its own default
        super().__init__(output_folder, finder_workers, config, language)

    def run(self, data: Iterable[Document], rank: int = 0, world_size: int = 1) -> None:
        method = _method(self.config, self.language)
        signed = [np.empty((0, 3), np.uint64)]
        for batch, documents in batches(data, self._sizes):
            with self.track_time("batch"):
                count(self, {"total": len(batch)})
                signed.append(method.sign(documents)[0])
        keys = sort_rows(np.concatenate(signed))
        share = (2**method.config.hash_config.precision - 1) // self.finder_workers
        highest = np.arange(1, self.finder_workers, dtype=np.uint64) * np.uint64(share)
        bounds = [0, *keys[:, 0].searchsorted(highest, side="right"), len(keys)]
        output, layout = writer_for(self.output_folder), layouts.windows(method.config)
        for finder, (start, stop) in enumerate(pairwise(bounds)):
            output.write(layouts.windows_name(finder, rank), layout, [keys[start:stop]])
            if stop == len(keys):  # datatrove leaves no empty file after the last hash
                break


class SentenceFindDedups(theirs.SentenceFindDedups):
    """Stage 2: lists, for each task, the runs of sentences that came before or are in the index."""

    _sizes = DatatroveSizes()

    def run(self, data: None = None, rank: int = 0, world_size: int = 1) -> None:
        method, output = _method(self.config), writer_for(self.output_folder)
        with self.track_time(), ExitStack() as stack:
            files = self._files(method, rank, world_size)
            index = []
            if self.index_folder:
                folder, layout = (
                    location_of(self.index_folder),
                    layouts.sentence_index(method.config),
                )
                index = list(_record_files(folder, layout, self._sizes.reads).values())
            index_only = method.config.only_dedup_in_index and bool(index)
            method = replace(method, usage=Usage(references_only=index_only))
            names = [layouts.repeats_name(name) for name in files]
            opened: dict[int, Callable[[Rows], None]] = {}
            merged = records.merge(list(files.values()), tag=_number_first, sieve=not index)
            for keys, overlap in merged:
                indexed = records.contains(index, keys[:, :1])
                indexed[:overlap] = False
                for source, rows in _by_source(method.find(keys, unnamed(indexed))):
                    if source not in opened:
                        file = output.open(names[source], layouts.REPEATS)
                        opened[source] = stack.enter_context(file)
                    opened[source](rows)

    def _files(self, method: Sentences, rank: int, world_size: int) -> dict[str, RecordFile]:
        folder, own = location_of(self.data_folder), layouts.finder_name(rank)
        files = _window_files(method, folder, self._sizes.reads, "" if world_size == 1 else own)
        if any(not name.startswith(f"{own}/") for name in files):
            raise OptionError(f"{folder} has files for several finders. Set tasks=finder_workers.")
        return files


def _number_first(rows: Rows, source: int) -> None:
    """Change each row's document to `document << 32 | source`, in place.

    `source` is the position of the rows' file among those being merged. datatrove orders the copies
    of a run of sentences by their document's number, and then by their file.
    """
    rows[:, 1] = rows[:, 1] << HALF | np.uint64(source)


def _by_source(verdicts: Rows) -> Iterator[tuple[int, Rows]]:
    """Split `verdicts` by the file that `_number_first` has noted in their document's number.

    Yields each file's position with its rows `[document, first sentence]`, in their given order.
    """
    numbers, sources = halves(verdicts[:, 0]).T
    order = sources.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(sources[order])) + 1):
        if len(rows):
            yield int(sources[rows[0]]), np.column_stack([numbers[rows], verdicts[rows, 1]])


class SentenceDedupFilter(theirs.SentenceDedupFilter):
    """Stage 3: cuts the listed runs of sentences, and drops documents that become too short."""

    _sizes = DatatroveSizes()

    def run(
        self, data: Iterable[Document], rank: int = 0, world_size: int = 1
    ) -> Iterator[Document]:
        method, verdicts = _method(self.config, self.language), self._verdicts(rank)
        marked: dict[int, str] = {}

        def watch(documents: Documents, cuts: SentenceCuts) -> None:
            totals = np.diff(cuts.sentences.starts).tolist()
            for total, removed in zip(totals, cuts.counts.tolist(), strict=True):
                if removed:
                    self.stat_update("removed_sentences", value=removed)
                self.stat_update("original_sentences", value=total)
            if self.exclusion_writer:
                texts = _marked(cuts, "" if method.config.split_sentences else "\n")
                marked.update(zip(documents.numbers.tolist(), texts, strict=True))

        with self.exclusion_writer or nullcontext() as excluded:
            for batch, documents in batches(data, self._sizes):
                count(self, {"total": len(batch)})
                with self.track_time("batch"):
                    outcome = method.apply(documents, verdicts, watch=watch)
                assert outcome.text is not None
                rows = documents.numbers.tolist(), outcome.keep.tolist(), outcome.text.to_pylist()
                for document, number, keep, text in zip(batch, *rows, strict=True):
                    original = marked.pop(number, None)
                    if excluded and (text != document.text or not keep):
                        excluded.write(replace(document, text=original), rank=rank)
                    if keep:
                        self.update_doc_stats(document)
                        document.text = text
                        yield document

    def _verdicts(self, rank: int) -> Rows:
        """The sorted rows `[document, first sentence]` that stage 2 has listed for the task `rank`.

        The file from each task of stage 2 is opened by name, since a full listing could have
        millions of entries.
        """
        folder = location_of(self.data_folder)

        def read(finder: str) -> Rows:
            name = layouts.repeats_name(layouts.windows_name(int(finder), rank))
            file = RecordFile.find(folder / name, layouts.REPEATS, self._sizes.reads)
            return none if file is None else file.read()

        none = np.empty((0, 2), np.uint64)
        finders = self.data_folder.list_files(include_directories=True, recursive=False)
        return sort_rows(np.concatenate([none, *concurrently(read, filter(str.isdigit, finders))]))


def _marked(cuts: SentenceCuts, separator: str) -> Iterator[str]:
    """Each document as an exclusion writer gets it, with its repeats between >>> and <<<."""
    sentences = list(zip(cuts.repeated.tolist(), cuts.sentences.strings.to_pylist(), strict=True))
    for start, stop in pairwise(cuts.sentences.starts.tolist()):
        parts: list[str] = []
        for repeated, run in groupby(sentences[start:stop], key=itemgetter(0)):
            texts = [text for _, text in run]
            parts += [">>>", *texts, "<<<"] if repeated else texts
        yield separator.join(parts)


class SentenceDedupBuildIndex(theirs.SentenceDedupBuildIndex):
    """Writes an index of the runs of sentences, without looking for duplicates."""

    _sizes = DatatroveSizes()

    def run(self, data: None = None, rank: int = 0, world_size: int = 1) -> None:
        if world_size != 1:
            raise OptionError(f"An index takes one task, not {world_size}. Set tasks=1.")
        method = _method(self.config)
        with self.track_time():
            files = _window_files(method, location_of(self.data_folder), self._sizes.reads)
            writer_for(self.output_folder).write(
                layouts.sentence_index_name(self.index_name),
                layouts.sentence_index(method.config),
                records.distinct(list(files.values()), key_columns=1),
            )


def _window_files(
    method: Sentences, folder: Location, reads: RecordReadSizes, finder: str = ""
) -> dict[str, RecordFile]:
    """The files of hashes that stage 1 wrote, by their path within `folder`.

    `finder` names the sub-folder of one task of stage 2. If it is empty, all are listed.
    """
    prefix = finder and f"{finder}/"
    layout = layouts.windows(method.config)
    found = _record_files(folder / finder, layout, reads, layouts.WINDOWS_SUFFIX)
    return {prefix + name: file for name, file in found.items() if (prefix + name).count("/") == 1}


def _record_files(
    folder: Location, layout: RecordLayout, reads: RecordReadSizes, suffix: str = ""
) -> dict[str, RecordFile]:
    files = {}
    for name, size in records.list_sizes(folder).items():
        if name.endswith(DRAFT):
            raise DataError(f"{folder / name} is unfinished. Run its task again.")
        if name.endswith(suffix):
            files[name] = RecordFile(folder / name, layout, size, reads)
    return files
