"""datatrove's n-gram filter. Its `run` still asks about one document at a time.

The answers are computed for a whole batch, which is read ahead. As in datatrove, a "task" here is a
benchmark.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from datatrove.data import Document
from datatrove.pipeline.decont import n_grams as theirs
from datatrove.utils.logging import logger
from numpy.typing import NDArray

from daskdedup.config import HashConfig, TextNormConfig
from daskdedup.datatrove.bridge import batches
from daskdedup.datatrove.sizes import DatatroveSizes
from daskdedup.datatrove.stages import language_options
from daskdedup.errors import DataError
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.windows import hash_windows
from daskdedup.options import resolve
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.text.normalize import simplify

SUFFIX = ".index.hashes"
SLOTS_A_HASH = 8  # the fewest slots for each hash, in a filter that saves most searches

Hit = tuple[str, str]  # an n-gram and its task


class TaskHashes:
    """The n-gram hashes of all benchmarks, which datatrove calls tasks.

    A hash that several benchmarks have belongs to the last one.
    """

    def __init__(self, tasks: dict[str, Rows]) -> None:
        self.names = list(tasks)
        hashes = np.concatenate([np.zeros(0, np.uint64), *tasks.values()])
        self._ends = np.cumsum([len(each) for each in tasks.values()])
        self._hashes, lasts = np.unique(hashes[::-1], return_index=True)
        self._places = len(hashes) - 1 - lasts
        self._slots = np.zeros(1 << (SLOTS_A_HASH * len(self._hashes)).bit_length(), np.bool_)
        self._slots[self._slot(self._hashes)] = True

    def find(self, hashes: Rows) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the positions of the `hashes` that a benchmark has, and that benchmark for each.

        A benchmark is given as the position of its name in `names`.
        """
        places = np.flatnonzero(self._slots[self._slot(hashes)])
        nearest = self._hashes[:-1].searchsorted(hashes[places])
        found = self._hashes[nearest] == hashes[places]
        return places[found], self._ends.searchsorted(self._places[nearest[found]], side="right")

    def _slot(self, hashes: Rows) -> NDArray[np.int64]:
        return hashes.view(np.int64) & len(self._slots) - 1


class NGramsDecontFilter(theirs.NGramsDecontFilter):
    """Drops the documents that have an n-gram of an index that `NGramsDecontIndexer` wrote."""

    _sizes = DatatroveSizes()
    _index_hashes: TaskHashes | None
    _batch: tuple[list[Document], Documents] | None = None  # read, and not yet searched
    _hits: dict[int, Hit | None] | None = None  # by the `id` of each document of that batch

    def run(
        self, data: Iterable[Document], rank: int = 0, world_size: int = 1
    ) -> Iterator[Document]:
        def read_ahead() -> Iterator[Document]:
            try:
                for batch, documents in batches(data, self._sizes):
                    self._batch = batch, documents
                    yield from batch
            finally:
                self._batch = self._hits = None

        yield from super().run(read_ahead(), rank, world_size)

    def filter(self, doc: Document) -> bool | tuple[bool, str]:
        # The batch is searched here and not in `run`, since datatrove times only this method.
        if self._batch:
            self._hits, self._batch = self._search(*self._batch), None
        hits = self._hits or {}
        if id(doc) not in hits:
            hits = self._search(*next(batches([doc], self._sizes)))
        if not (hit := hits[id(doc)]):
            return True
        doc.metadata["contaminated_ngram"], doc.metadata["contaminated_task"] = _, task = hit
        self.stat_update(f"contaminated_{task}")
        if ":" in task:
            self.stat_update(f"contaminated_tg_{task.partition(':')[0]}")
        return False, "contaminated"

    def load_index_hashes(self) -> None:
        dtype, tasks = np.dtype(self.config.hash_config.np_descr), {}
        for name in self.index_folder.list_files(glob_pattern=f"**/*{SUFFIX}"):
            data = self.index_folder.cat_file(name)
            if len(data) % dtype.itemsize:
                raise DataError(
                    f"{name} ends within a hash of {dtype.itemsize} bytes. It is cut short, or was "
                    "made with another precision. Build the index again."
                )
            tasks[name.removesuffix(SUFFIX)] = np.frombuffer(data, dtype).astype(np.uint64)
        if not tasks:
            logger.warning(f"No *{SUFFIX} file in {self.index_folder.path}. Nothing is dropped.")
        self._index_hashes = TaskHashes(tasks)

    def _search(self, batch: list[Document], documents: Documents) -> dict[int, Hit | None]:
        """For each document, its first n-gram that a benchmark has and that benchmark, or None.

        The keys are Python's `id()` of the objects in `batch`. `documents` has their texts.
        """
        if self._index_hashes is None:
            self.load_index_hashes()
        assert self._index_hashes
        n, config = self.config.n_grams, self.config
        texts = simplify(documents.texts, resolve(TextNormConfig, config.norm_config))
        words = TokenizerChoice(**language_options(self.language)).tokenizer(None).words(texts)
        hashes, starts = hash_windows(words, n, resolve(HashConfig, config.hash_config))
        places, tasks = self._index_hashes.find(hashes)
        rows, firsts = np.unique(starts.searchsorted(places, side="right") - 1, return_index=True)
        hits: dict[int, Hit | None] = dict.fromkeys(map(id, batch))
        for row, place, task in zip(rows, places[firsts], tasks[firsts], strict=True):
            first = words.starts[row] + place - starts[row]
            n_gram = "".join(words.strings[first : first + n].to_pylist())[:-1]
            hits[id(batch[row])] = n_gram, self._index_hashes.names[task]
        return hits
