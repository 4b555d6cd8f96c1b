"""Line deduplication in memory."""

from typing import Any, NamedTuple

from daskdedup.config import LineDedupConfig
from daskdedup.keywords import keywords
from daskdedup.memory.accumulator import EditingAccumulator
from daskdedup.memory.containers import Texts, container_of, short_repr
from daskdedup.memory.options import Arguments, thread_count
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.outcome import Outcome
from daskdedup.methods.lines import Lines, Places, Removals
from daskdedup.options import resolve


class LineDedupResult(NamedTuple):
    """The texts without their frequent lines, and a mask of the documents to keep.

    Both fields come in the kind of container that the texts came in.
    """

    text: Any  # without the frequent lines
    keep: Any  # False only where `drop_empty` drops a document

    def __repr__(self) -> str:
        return short_repr(self)


class FrequentLine(NamedTuple):
    text: str  # the stripped line, as it appears in the first of `examples`
    frequency: int  # the number of documents that hold it
    examples: list[int]  # the numbers of the first few of those documents


class LineDedup(EditingAccumulator):
    """Decides as Data-Juicer does: cuts the lines that many documents share.

    Pass every batch to `add`, and then each again to `filter`. It holds 32 bytes for each line that
    it compares.
    """

    @keywords(LineDedupConfig, meanings=Arguments)
    def __init__(self, config: Any = None, *, threads: int | None = None, **fields: Any) -> None:
        self._method = Lines.compatible(resolve(LineDedupConfig, config, **fields))
        super().__init__(self._method.layout.key_columns + 2, threads)

    @property
    def config(self) -> LineDedupConfig:
        return self._method.config

    def duplicates(self) -> list[tuple[int, int]]:
        """The `(document, line)` pairs to remove, sorted."""
        removals = Removals.of(self._judged()[1])
        return list(zip(removals.document.tolist(), removals.line.tolist(), strict=True))

    @keywords(meanings=Arguments)
    def filter(
        self, texts: Texts, *, start: int = 0, threads: int | None = None
    ) -> LineDedupResult:
        """Cut `texts`, which were added as documents `start`, `start + 1` and so on."""
        return LineDedupResult(*self._filter(texts, start, threads))

    @keywords(meanings=Arguments)
    def fit(self, texts: Texts, *, threads: int | None = None) -> LineDedupResult:
        """Forget the documents added so far, add `texts`, and return them cut."""
        return LineDedupResult(*self._fit(texts, threads))

    def frequent_lines(self) -> list[FrequentLine]:
        """The most frequent of the lines that `fit`, or `filter` since the last `add`, removed."""
        return [
            FrequentLine(holders[0].text, holders[0].count, [each.document for each in holders])
            for holders in map(list, self._state.frequent)
        ]

    def _sign(self, documents: Documents) -> Rows:
        return self._method.places(documents)

    def _renumber(self, block: Rows, first: int) -> None:
        Places.of(block).document[:] += first

    def _judge(self, blocks: list[Rows], threads: int) -> Rows:
        method = self._method
        places = method.suspects(blocks)
        return method.judge(places, method.arrange(method.find(method.count(places))))

    def _documents_in(self, verdicts: Rows) -> Rows:
        return Removals.of(verdicts).document

    def _apply(self, documents: Documents, verdicts: Rows) -> Outcome:
        return self._method.cut(documents, verdicts)


class _Unreported(LineDedup):
    """A LineDedup that does not collect `frequent_lines`, which `line_dedup` cannot return."""

    def _apply(self, documents: Documents, verdicts: Rows) -> Outcome:
        return self._method.cut(documents, verdicts, list_frequent=False)


@keywords(LineDedupConfig, meanings=Arguments)
def line_dedup(
    texts: Texts, config: Any = None, *, threads: int | None = None, **fields: Any
) -> LineDedupResult:
    """Decide as Data-Juicer does: cut the lines that many of `texts` share."""
    return _Unreported(config, **fields).fit(texts, threads=threads)


@keywords(LineDedupConfig, meanings=Arguments)
def line_hashes(
    texts: Texts, config: Any = None, *, threads: int | None = None, **fields: Any
) -> Any:
    """The MD5 of each line as it is compared, as Data-Juicer's `compute_hash` gives it.

    A line that the options exempt gets "". A str gives one list, and anything else a list of them,
    with None for a null.
    """
    method = Lines.compatible(resolve(LineDedupConfig, config, **fields))
    hashes = container_of(texts, thread_count(threads)).each(method.md5s)
    return hashes[0] if isinstance(texts, str) else hashes
