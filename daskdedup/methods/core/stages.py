"""The stages from which a method composes its plan. The engine turns each into Dask tasks.

    text --sign--> key rows --find--> verdicts --apply--> outcome

Stages pass matrices of uint64 to one another, so one sort and one file format serve all methods.
A stage's functions run on workers. They must be picklable, and must depend on nothing but their
arguments and the objects that they are bound to, because their results may be cached.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from daskdedup.methods.core.benchmarks import Benchmark
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.joined import Joined
from daskdedup.methods.core.lists import Lists

LONG_BYTES = 2**17  # a join is told which documents have more text than this

Blocks = Iterable[Rows]  # consecutive rows that need not fit in memory, and can be read many times
Allocate = Callable[[tuple[int, ...], DTypeLike], NDArray[Any]]  # `np.empty`, on disk if large
OfBatch = Callable[[Documents, int], Rows]  # gets a batch, and the threads that it may use
Values = Callable[[Documents, int], pa.Array | pa.ChunkedArray]  # one for each document


@dataclass(frozen=True, kw_only=True)
class KeyLayout:
    """The shape of a method's key rows: `[hash..., group, document, extra..., rank]`.

    The group is there only if `grouped`. The engine appends the rank, if documents are ranked.
    """

    hash_columns: int = 2
    grouped: bool = False
    extra_columns: int = 0
    buckets: int = 1  # separate key spaces. Equal keys meet only within one bucket
    keys_per_byte: float = 0  # a high estimate, beyond the one key that a document has anyway
    compressed: bool = False  # whether the rows repeat one another so much that zstd pays

    @property
    def key_columns(self) -> int:
        """The number of columns before the document's. Rows that agree in them have one key."""
        return self.hash_columns + self.grouped

    def estimate_bytes(self, documents: int, text_bytes: int) -> int:
        rows = self.buckets * (documents + int(text_bytes * self.keys_per_byte))
        return rows * 8 * (self.key_columns + 1 + self.extra_columns)


class Stream(Protocol):
    """The rows that a stage will produce. A plan only hands them from one stage to the next."""


class Broadcast(Protocol):
    """A value that one task will make, and that every worker can get."""

    def bind(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """A function for a stage, which calls `function` with the value as its first argument.

        `arguments` follow it. They may be functions that another broadcast has bound.
        """


class Finder(Protocol):
    """The method's part of the find stage, which judges documents that have equal keys."""

    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        """Return verdicts or pairs for sorted key rows of one bucket.

        All the rows of each key are among `keys`.

        If the step has references, `known` gives for each row the first reference that has its key,
        or 0 if none has.
        """

    def find_frequent(self, keys: Blocks, known: Rows | None) -> Iterator[Rows]:
        """As `find`, but for a single key with too many rows for memory, which come in blocks.

        `known` has just one value, which holds for all those rows.
        """


class Stages(Protocol):
    """What the engine offers to `Method.plan`. A stage's `name` shows in the progress bars."""

    @property
    def benchmarks(self) -> Sequence[Benchmark]:
        """The step's benchmarks with their items, if the method supports "benchmarks"."""

    def sign(
        self,
        function: OfBatch,
        layout: KeyLayout,
        count: Callable[[Documents, Rows], Counter[str]] | None = None,
    ) -> Stream:
        """The first scan, which turns every document and every document of `against` into keys.

        `function` returns the key rows of a batch in any order, in the shape (buckets, rows,
        columns). `count` gets the batch and those rows, and returns counts for the summary.
        Rows without a hash, which start with their document, can be the verdicts of a plan.
        """

    def scan(
        self,
        name: str,
        rows: Stream,
        select: Callable[[Rows], Rows],
        function: Callable[[Documents, Rows], Rows],
    ) -> Stream:
        """Look again at the documents whose numbers are in the first column of `rows`.

        `select` gets a partition's rows, and returns those that matter, sorted by document. If
        there are any, `function` gets each batch of the partition with them, and returns new rows.
        """

    def find(self, keys: Stream, finder: Finder) -> Stream:
        """Shuffle the key rows of `sign` by key, and return the rows that `finder` makes of them.

        Each key is first looked up among the step's references, for the argument `known`.
        """

    def shuffle(
        self,
        name: str,
        rows: Stream,
        key_columns: int,
        function: Callable[[Rows], Rows],
        frequent: Callable[[Blocks], Iterator[Rows]] | None = None,
    ) -> Stream:
        """Bring together the rows that agree in their first `key_columns`.

        `function` gets sorted rows that include all the rows of each key, and its results keep
        that order. A key with too many rows for memory goes to `frequent`, or, if there is no such
        function, to `function` as an array on disk. Rows of references are treated like any other.
        """

    def join(
        self,
        name: str,
        rows: Stream,
        values: Values,
        request: Callable[[Blocks, Rows], Rows],
        combine: Callable[[Blocks, Iterator[Joined], Rows], Iterator[Rows]],
    ) -> Stream:
        """Bring the `values` of some documents to the `rows` that need them.

        The rows go, sorted, to the partition of the document in their first column. There,
        `request` returns `[document, address]` for each value that is needed. An address is the
        number of any document of that partition. `combine` then gets the same rows, and the values
        in the order of their addresses. For a document of an index, the value is the one that
        `Indexed.summaries` stored. Both functions also get the numbers of the partition's documents
        of over `LONG_BYTES`, so that they can avoid holding many of those at once.
        """

    def rejoin(
        self,
        name: str,
        rows: Stream,
        earlier: Stream,
        request: Callable[[Blocks], Rows],
        combine: Callable[[Blocks, Iterator[Joined], Allocate], Iterator[Rows]],
    ) -> Stream:
        """A `join` that reads no corpus, but sends on values that the `earlier` join has brought.

        Those values must be lists of uint64. `request` returns `[earlier address, document,
        address, order]` for each. `combine` gets them sorted by `address` and `order`, with the
        latter in place of their documents. It also gets what `decide` does for large arrays.
        """

    def broadcast(
        self, name: str, function: Callable[..., Any], rows: Stream | None = None
    ) -> Broadcast:
        """Have one task call `function`, and make its result available to later stages.

        `function` gets all of `rows` as `Blocks`, or no argument if `rows` is None.
        """

    def sample(
        self,
        name: str,
        keys: Stream,
        size: Callable[[int, int], int],
        function: Callable[[Rows, int], Any],
    ) -> Broadcast:
        """A `broadcast` of what `function` makes of a sample of the key rows of `sign`.

        `size` gets the number of all key rows and of their columns, and says about how many to
        take. The sample is of those with the least hashes in their first column, one for each
        hash, so it does not depend on the partitions. `function` gets it sorted, and the number of
        all key rows. An empty sample has no columns.
        """

    def regroup(
        self,
        name: str,
        keys: Stream,
        assign: Callable[[Rows], Lists],
        function: Callable[[Iterable[Lists]], Iterator[Rows]],
    ) -> Stream:
        """Shuffle the key rows of `sign` by new keys, of which a row may have several.

        `assign` turns some key rows into lists with two keys each. `function` gets blocks of
        lists that are sorted by both, and that include all the lists of each first key. It must
        yield at least one block, which may be empty.
        """

    def decide(
        self, name: str, rows: Stream, function: Callable[[Blocks, Allocate], Iterator[Rows]]
    ) -> Stream:
        """Have one task call `function` on all the rows, in the order in which they were made.

        `function` also gets a stand-in for `np.empty` that puts large arrays on disk. It yields
        verdicts, and must yield at least one block, which may be empty.
        """

    def look_up(self, function: OfBatch) -> Stream:
        """Verdicts that need no pass of their own, since `function` can judge each batch alone.

        It returns the sorted verdicts, and is called in every later pass. A plan returns this
        stream as it is.
        """

    def send_to_client(self, function: Callable[[], Any]) -> None:
        """Have one task call `function`, which is usually bound to a broadcast value.

        Its result must be small, plain data. `Method.summarize` gets it as `context.sent`.
        """

    def concatenate(self, *verdicts: Stream) -> Stream:
        """Unite the verdicts of several stages, which must have the same columns.

        The result cannot go to a further stage that reads rows. The plan returns it.
        """

    def renumber(self, verdicts: Stream, column: int) -> Stream:
        """Replace the distinct documents in one column of `verdicts` by 0, 1, 2, ... in order.

        The result cannot go to a further stage. The plan returns it.
        """
