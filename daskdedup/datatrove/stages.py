"""One task of each of datatrove's first three MinHash stages. It needs neither Dask nor datatrove.

Here a document is one uint64: its task's rank in the high half, and its number within the task in
the low half. datatrove sets every bit of both for a match in an index, which gives our `UNNAMED`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from _daskdedup.clusters.pairs import pair_neighbours
from _daskdedup.keys.rows import sort_rows
from daskdedup.datatrove.folders import DRAFT, RecordWriter, SharedFolder
from daskdedup.datatrove.sizes import DatatroveSizes
from daskdedup.errors import DataError, OptionError, OutputError
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import Location
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.references import UNNAMED
from daskdedup.methods.minhash import as_datatrove, chained
from daskdedup.methods.minhash.chained import Chained
from daskdedup.stored import layouts, records
from daskdedup.stored.layouts import IDS_SUFFIX, REMOVALS_SUFFIX, SIZES_SUFFIX
from daskdedup.stored.records import RecordFile, RecordReadSizes
from daskdedup.text.languages.labels import DATATROVE, code_of
from daskdedup.text.languages.table import by_code

HALF = np.uint64(32)  # the bits in each half of a document


def language_options(language: Any, python_tokenizer: bool = False) -> dict[str, Any]:
    """Our `Tokenizing` options with which `language` means what it does in datatrove.

    A language for which daskdedup has no tokenizer gets datatrove's own.
    """
    foreign = isinstance(language, str) and not by_code()[code_of(language, DATATROVE)].native
    return {
        "language": language,
        "python_tokenizer": python_tokenizer or foreign,
        "ambiguous_codes": DATATROVE,
    }


def minhash(config: Any, language: Any = None, python_tokenizer: bool = False) -> Chained:
    return as_datatrove(config, **language_options(language, python_tokenizer))


def write_signatures(
    method: Chained,
    batches: Iterable[Documents],
    rank: int,
    output: RecordWriter,
    sizes: DatatroveSizes,
    threads: int = 1,
) -> int:
    """Run the task `rank` of datatrove's first stage, which signs the documents in `batches`.

    Writes a sorted file for each bucket, and returns the number of documents that got a signature.
    """
    layout, signed = layouts.signatures(method.config), 0
    with ExitStack() as stack:
        spools = [
            stack.enter_context(SpooledTemporaryFile(sizes.spool_bytes // method.layout.buckets))
            for _ in range(method.layout.buckets)
        ]
        for documents in batches:
            keys = method.sign(documents, threads)
            signed += keys.shape[1]
            with explained(OutputError, "Cannot write a temporary file", "Set TMPDIR."):
                for spool, rows in zip(spools, keys, strict=True):
                    spool.write(layout.encode(rows))
        for bucket, spool in enumerate(spools):
            spool.seek(0)
            name = layouts.signatures_name(bucket, rank)
            output.write(name, layout, [sort_rows(layout.decode(spool.read()))])
    return signed


def sort_signatures(
    method: Chained, folder: Location, rank: int, output: RecordWriter, reads: RecordReadSizes
) -> None:
    """Sort the signature files that the task `rank` has left in `folder`.

    datatrove writes them unsorted at first, and may have been stopped there.
    """
    layout = replace(layouts.signatures(method.config), ordered=False)
    for bucket in range(method.layout.buckets):
        name = layouts.signatures_name(bucket, rank)
        if file := RecordFile.find(folder / name, layout, reads):
            output.write(name, layout, [sort_rows(file.read())])


def signature_files(
    method: Chained, folder: Location, bucket: int, reads: RecordReadSizes
) -> tuple[list[RecordFile], Rows]:
    """The signature files of a bucket, and the rank of the task that wrote each."""
    here = folder / layouts.bucket_name(bucket)
    sizes = records.list_sizes(here)
    # A task writes the same number of bytes to every bucket. So the next bucket's sizes reveal a
    # file that is missing, or that was cut between two records.
    beside = records.list_sizes(folder / layouts.bucket_name((bucket + 1) % method.layout.buckets))
    for name in sorted(sizes | beside):
        if name in sizes and not layouts.SIGNATURES_NAME.fullmatch(name):
            raise DataError(f"{here / name} is not a finished file of signatures. Remove it.")
        if layouts.SIGNATURES_NAME.fullmatch(name) and sizes.get(name, -1) < beside.get(name, 0):
            state = "truncated" if name in sizes else "missing"
            raise DataError(f"{here / name} is {state}. Run its task again.")
    layout = layouts.signatures(method.config)
    files = [RecordFile(here / name, layout, size, reads) for name, size in sizes.items()]
    ranks = [int(name.removesuffix(layouts.SIGNATURES_SUFFIX)) for name in sizes]
    return files, np.array(ranks, np.uint64)


def _file_first(rows: Rows, source: int) -> None:
    """Change each row's document to `source << 32 | document`, in place.

    `source` is the position of the rows' file among those being merged. datatrove orders the copies
    of a band by the name of their file, and then by their number.
    """
    rows[:, -1] |= np.uint64(source) << HALF


@dataclass(frozen=True)
class Buckets:
    """datatrove's second stage. Each task finds the pairs in one range of one bucket's hashes."""

    method: Chained
    signatures: Location
    world_size: int
    index_folder: Location | None = None
    only_dedup_in_index: bool = True
    create_index_name: str | None = None

    def __post_init__(self) -> None:
        if self.world_size % self.method.layout.buckets:
            raise OptionError(
                f"The number of tasks, {self.world_size}, must be divisible by num_buckets, "
                f"{self.method.layout.buckets}."
            )

    @property
    def workers(self) -> int:
        return self.world_size // self.method.layout.buckets

    def run(
        self,
        rank: int,
        output: RecordWriter,
        reads: RecordReadSizes,
        tick: Callable[[], None] = lambda: None,
    ) -> Counter[str]:
        """Write the pairs of task `rank`, and return datatrove's statistics.

        `tick` is called after each chunk of signatures.
        """
        bucket, worker = divmod(rank, self.workers)
        files, ranks = signature_files(self.method, self.signatures, bucket, reads)
        index, width = self._index_files(bucket, reads), self.method.layout.hash_columns
        index_only = self.only_dedup_in_index and bool(index)
        counts: Counter[str] = Counter()
        with ExitStack() as stack:
            name = layouts.pairs_name(bucket, worker)
            add_pairs = stack.enter_context(output.open(name, layouts.PAIRS))
            add_to_index = None
            if self.index_folder and self.create_index_name:
                name = layouts.workers_index_name(bucket, self.create_index_name, worker)
                layout = layouts.minhash_index(self.method.config)
                writer = RecordWriter(SharedFolder(self.index_folder))
                add_to_index = stack.enter_context(writer.open(name, layout))
            for merged in records.merge(files, self._hashes(files, worker), _file_first):
                keys, firsts = merged.rows, merged.firsts(width)
                sources, numbers = halves(keys[:, -1]).T
                keys[:, -1] = ranks[sources] << HALF | numbers
                # datatrove matches only the first document of a band with the index.
                indexed = firsts & records.contains(index, keys[:, :width])
                pairs = pair_neighbours(keys, width, indexed, index_only)
                add_pairs(halves(pairs.ravel()).reshape(-1, 4))
                if add_to_index:
                    add_to_index(keys[firsts & ~indexed, :width])
                counts += Counter(index_match=int(indexed.sum()), total_matches=len(pairs))
                tick()
        return counts

    def _hashes(self, files: Sequence[RecordFile], worker: int) -> range:
        """The range of hashes for task number `worker` among those that share the bucket's `files`.

        As in datatrove, the ranges divide the records of the first file equally.
        """
        # Datatrove's range leaves out the highest hash. Only at 32 bits can a band have that hash.
        start, stop = 0, 2**32 - 1 if self.method.config.hash_config.precision == 32 else 2**64
        if self.workers > 1 and files:
            if not (share := len(files[0]) // self.workers):
                raise OptionError(
                    f"{files[0].location} has {len(files[0])} signatures, too few to split among "
                    f"{self.workers} workers a bucket. Use fewer tasks."
                )
            if worker > 0:
                start = files[0].first_hash(share * worker)
            if worker + 1 < self.workers:
                stop = files[0].first_hash(share * (worker + 1))
        return range(start, stop)

    def _index_files(self, bucket: int, reads: RecordReadSizes) -> list[RecordFile]:
        """The index files of a bucket, without drafts and those that this run is writing."""
        if self.index_folder is None:
            return []
        folder = self.index_folder / layouts.bucket_name(bucket)
        own = re.escape(self.create_index_name or "/") + r"_\d{2,}" + layouts.MINHASH_INDEX_SUFFIX
        return [
            RecordFile(folder / name, layouts.minhash_index(self.method.config), size, reads)
            for name, size in records.list_sizes(folder).items()
            if not (name.endswith(DRAFT) or re.fullmatch(own, name))
        ]


@dataclass(frozen=True)
class Cluster:
    """datatrove's third stage: one task that joins all pairs into clusters, and lists removals."""

    method: Chained
    pairs: Location
    save_cluster_id: bool = False
    save_cluster_size: bool = False
    ignore_index_matches: bool = False

    def files(self, reads: RecordReadSizes) -> list[RecordFile]:
        files = []
        for name, size in records.list_sizes(self.pairs).items():
            if name.endswith(layouts.PAIRS_SUFFIX + DRAFT):
                raise DataError(f"{self.pairs / name} is unfinished. Run its task again.")
            if name.endswith(layouts.PAIRS_SUFFIX) and "/" not in name:
                files.append(RecordFile(self.pairs / name, layouts.PAIRS, size, reads))
        if len(files) % self.method.layout.buckets:
            raise DataError(
                f"{self.pairs} has {len(files)} {layouts.PAIRS_SUFFIX} files, which is not "
                f"divisible by num_buckets, {self.method.layout.buckets}. Run the missing tasks."
            )
        return files

    def run(self, output: RecordWriter, reads: RecordReadSizes) -> Rows:
        """Write each task's verdicts. Returns rows `[document, survivor, cluster_id, size]`.

        There is a row for each member of a cluster, and one for the index if anything matched it.
        """
        verdicts = chained.cluster(self._read_pairs(reads))
        if len(matches := np.flatnonzero(verdicts[:, 1] == UNNAMED)):
            # datatrove counts the index as a document, and writes files for its rank.
            verdicts = np.vstack([verdicts, verdicts[matches[0], [1, 1, 2, 3]]])
        ranks = verdicts[:, 0] >> HALF
        for part in np.split(verdicts, np.flatnonzero(np.diff(ranks)) + 1) if len(ranks) else ():
            self._write(part, output)
        return verdicts

    def _read_pairs(self, reads: RecordReadSizes) -> list[Rows]:
        """Read all pairs, leaving out those whose documents are already connected.

        Most buckets find the same pairs, so these are dropped each time that the count has doubled.
        """
        held: list[Rows] = []
        count = thinned = 0
        for rows in (rows for file in self.files(reads) for rows in file.chunks()):
            pairs = rows[:, 0::2] << HALF | rows[:, 1::2]
            held.append(pairs[pairs[:, 0] != UNNAMED] if self.ignore_index_matches else pairs)
            if (count := count + len(pairs)) > 2 * thinned:
                held = [chained.without_cycles(held)]
                count = thinned = len(held[0])
        return held

    def _write(self, verdicts: Rows, output: RecordWriter) -> None:
        """Write the files of removals, cluster ids and cluster sizes for one task's documents.

        As in datatrove, an empty file is left out.
        """
        document, survivor, cluster_id, cluster_size = verdicts.T
        ranks, numbers = halves(document).T
        contents = {REMOVALS_SUFFIX: numbers[document != survivor, np.newaxis]}
        if self.save_cluster_id:
            contents[IDS_SUFFIX] = np.column_stack([numbers, cluster_id])
        if self.save_cluster_size:
            contents[SIZES_SUFFIX] = np.column_stack([numbers, cluster_size])
        for suffix, rows in contents.items():
            if len(rows):
                name = layouts.verdicts_name(int(ranks[0]), suffix)
                output.write(name, layouts.VERDICTS[suffix], [rows])


def halves(values: Rows) -> Rows:
    """A row `[high 32 bits, low 32 bits]` for each value."""
    return np.column_stack([values >> HALF, values & np.uint64(2**32 - 1)])
