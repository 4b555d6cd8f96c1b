"""The base classes of deduplicators that collect batches, and decide once they have them all."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from threading import RLock
from typing import Any

import numpy as np
import pyarrow as pa

from daskdedup.errors import OptionError
from daskdedup.keywords import keywords
from daskdedup.memory.containers import Container, Texts, container_of
from daskdedup.memory.log import RowLog
from daskdedup.memory.options import Arguments, integer, thread_count, threads_for
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.examples import Example, Shortlist
from daskdedup.methods.core.outcome import Outcome
from daskdedup.methods.core.survivors import KeepsOne
from daskdedup.methods.core.usage import Usage
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.wording import number


@dataclass
class State:
    """What is known about the documents added so far. Each new batch replaces the whole state."""

    count: int = 0
    verdicts: Rows | None = None  # computed when first needed
    # The frequent lines that were cut from the documents filtered so far.
    frequent: Shortlist[Shortlist[Example]] = field(default_factory=Shortlist)


class Accumulator(ABC):
    """The base class of in-memory deduplicators, which hold hashes of all texts added, and no text.

    A batch is signed outside the lock, and gets its numbers inside it. So several threads can add
    at once, and a batch that fails changes nothing.
    """

    def __init__(
        self, columns: int, threads: int | None, tokenizers: TokenizerChoice | None = None
    ) -> None:
        self._columns = columns
        self._threads = thread_count(threads)
        self._calling_thread_only = bool(tokenizers and tokenizers.holds_gil())
        self._lock = RLock()
        self.reset()

    def __len__(self) -> int:
        """The number of documents added."""
        return self._state.count

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {number(len(self), 'document')}>"

    def reset(self) -> None:
        """Forget every document."""
        with self._lock:
            self._log, self._state = RowLog(self._columns), State()

    @keywords(meanings=Arguments)
    def add(self, texts: Texts, *, threads: int | None = None) -> range:
        """Add a batch, and return the numbers given to its documents, nulls included."""
        batch = self._container(texts, threads)
        blocks = batch.map(lambda documents: np.require(self._sign(documents), requirements="W"))
        with self._lock:
            first = len(self)
            for block in blocks:
                self._renumber(block, first)
            self._log.extend(blocks)
            self._state = State(first + len(batch))
        return range(first, first + len(batch))

    def _container(self, texts: Texts, threads: int | None) -> Container:
        count = self._threads if threads is None else thread_count(threads)
        return container_of(texts, 1 if self._calling_thread_only else count)

    def _replace(self, batch: Container) -> tuple[State, Rows]:
        """Hold only the documents of `batch`. Returns the new state and its verdicts."""
        log = RowLog(self._columns)
        log.extend(batch.map(self._sign))
        with self._lock:
            self._log, self._state = log, State(len(batch))
            return self._judged(batch.threads)

    def _judged(self, threads: int | None = None) -> tuple[State, Rows]:
        """The current state and its verdicts, which are computed once for each state."""
        with self._lock:
            if self._state.verdicts is None:
                blocks = self._log.blocks
                threads = threads_for(threads or self._threads, sum(each.nbytes for each in blocks))
                self._state.verdicts = self._judge(blocks, threads)
            return self._state, self._state.verdicts

    @abstractmethod
    def _sign(self, documents: Documents) -> Rows:
        """The rows of hashes that the accumulator keeps for these documents."""

    @abstractmethod
    def _renumber(self, block: Rows, first: int) -> None:
        """Add `first` to the document numbers in what `_sign` returned."""

    @abstractmethod
    def _judge(self, blocks: list[Rows], threads: int) -> Rows:
        """The verdicts on all documents, from all the rows that are held."""


class EditingAccumulator(Accumulator):
    """An accumulator for a method that cuts texts. The caller passes each text again to be cut."""

    def _filter(self, texts: Texts, start: int, threads: int | None) -> tuple[Texts, Any]:
        batch, start = self._container(texts, threads), integer("start", start, least=0)
        state, verdicts = self._judged(batch.threads)
        if start + len(batch) > state.count:
            raise OptionError(
                f"{len(batch):,} documents from start={start} go beyond the {state.count:,} that "
                "were added. Add every batch before you filter any."
            )
        return self._edit(batch, state, verdicts, start)

    def _fit(self, texts: Texts, threads: int | None) -> tuple[Texts, Any]:
        batch = self._container(texts, threads)
        return self._edit(batch, *self._replace(batch), start=0)

    def _edit(
        self, batch: Container, state: State, verdicts: Rows, start: int
    ) -> tuple[Texts, Any]:
        """Apply the verdicts to a batch that is numbered from `start`.

        Returns the cut texts and the keep mask, both in the caller's kind of container.
        """
        numbers = self._documents_in(verdicts)
        keep = np.ones(len(batch), np.bool_)

        def within(first: int, stop: int) -> slice:
            return slice(*numbers.searchsorted(np.array([first, stop], np.uint64)))

        def apply(documents: Documents) -> pa.LargeStringArray:
            if not len(documents):
                return documents.texts
            first, last = documents.numbers[[0, -1]]
            outcome = self._apply(documents, verdicts[within(first, last + 1)])
            keep[documents.numbers - start] = outcome.keep
            with self._lock:
                state.frequent |= outcome.tally.frequent
            return outcome.text

        judged = np.zeros(len(batch), np.bool_)
        judged[numbers[within(start, start + len(batch))] - start] = True
        return batch.edit(apply, start, judged), batch.mask(keep)

    @abstractmethod
    def _documents_in(self, verdicts: Rows) -> Rows:
        """The column of `verdicts` that has the document numbers, in ascending order."""

    @abstractmethod
    def _apply(self, documents: Documents, verdicts: Rows) -> Outcome:
        """Carry out the verdicts on these documents."""


def clustered(count: int, verdicts: Rows) -> Outcome:
    """Apply verdicts with the columns of `Members` to the documents numbered `range(count)`."""
    return KeepsOne(Usage()).apply(Documents.of(pa.nulls(count, pa.large_string())), verdicts)
