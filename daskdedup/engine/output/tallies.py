"""What the last pass counts of each step, for the summary and the report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from daskdedup.engine.output.explanations import removed_by_input, removed_by_split
from daskdedup.engine.output.flows import Flow
from daskdedup.engine.scan.filtered import AppliedStep
from daskdedup.engine.scan.numbering import Numbering
from daskdedup.inputs.row_text import RowText
from daskdedup.methods.core.documents import Documents
from daskdedup.methods.core.examples import Example, Examples, Picker
from daskdedup.methods.core.method import Input
from daskdedup.methods.core.outcome import Tally
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.text.languages.labels import MAX_CHARS

COUNTED_LABELS = 100  # of the labels that fall back to `language`, the first in the alphabet


@dataclass(frozen=True)
class StepTally:
    """One step's counts and examples for some batches. `a | b` adds two of them."""

    general: Tally = field(default_factory=Tally)  # what the engine counts for any method
    own: Tally = field(default_factory=Tally)  # what the method counts
    examples: Examples = field(default_factory=Examples)

    @classmethod
    def of(cls, steps: Sequence[AppliedStep], flow: Flow, numbering: Numbering | None) -> Self:
        """Count what the first of `steps` did to one batch. The others are the later steps."""
        applied, *later = steps
        step, documents, outcome = applied.step, applied.documents, applied.outcome
        counts = Counter(
            documents_in=len(documents),
            documents_removed=len(documents) - int(outcome.keep.sum()),
            null_texts=len(documents) - int(documents.present.sum()),
            bytes_in=int(flow.bytes_in.sum()),
            bytes_kept=int(flow.bytes_kept.sum()),
        )
        if later and step.has_survivors:
            counts.update(_survivors(applied, later))
        general = Tally(counts)
        if numbering and (numbering.has_several_inputs or step.references):
            general |= Tally(histograms={"inputs": removed_by_input(applied, numbering)})
        if numbering and numbering.has_splits:
            general |= Tally(histograms={"splits": removed_by_split(applied, numbering)})
        if step.method.tokenizers:
            general |= _languages(documents, step.method.tokenizers)
        return cls(general, outcome.tally)

    def __or__(self, other: Self) -> Self:
        return type(self)(
            self.general | other.general, self.own | other.own, self.examples | other.examples
        )


def examples_of(applied: AppliedStep, text: RowText | None) -> Examples:
    """A step's examples from one batch. A step on URLs or vectors shows the rows' `text`."""
    step, table, documents = applied.step, applied.table, applied.documents
    columns, labels = step.reader.content.columns, step.labels(table)
    shows_pages = documents.vectors is not None
    if step.method.reads is Input.URL and text and text.columns != columns:
        shows_pages, labels[str(columns[0])] = True, columns[0].get(table)
    picker = Picker(documents, applied.outcome.keep, labels, list(map(str, columns)))
    examples = step.method.examples(picker, applied.verdicts, applied.outcome)
    if not (shows_pages and text):
        return examples

    def with_page(example: Example) -> Example:
        row = table.slice(documents.numbers.searchsorted(np.uint64(example.document)), 1)
        return replace(example, text=text.documents(row).texts[0].as_py())

    return replace(
        examples,
        largest=examples.largest.map(lambda cluster: cluster.map(with_page)),
        sampled=examples.sampled.map(lambda cluster: cluster.map(with_page)),
        least_similar=examples.least_similar.map(lambda cluster: cluster.map(with_page)),
        removed=examples.removed if documents.vectors is None else examples.removed.map(with_page),
    )


def _survivors(applied: AppliedStep, later: Sequence[AppliedStep]) -> Counter[str]:
    """Count the survivors of a step's clusters that `later` steps remove, or else cut."""
    rows, matches, *_ = applied.matches()
    survivors = matches[matches == applied.documents.numbers[rows]]
    left, cut = survivors, [survivors[:0]]
    for each in later:
        places = each.documents.numbers.searchsorted(left)
        left, places = left[each.outcome.keep[places]], places[each.outcome.keep[places]]
        compared = each.step.reader.content.columns[0] in applied.step.reader.content.columns
        if compared and (texts := each.outcome.text) is not None:
            cut.append(left[each.documents[places].differing(texts.take(places))])
    edited = int(np.isin(left, np.concatenate(cut)).sum())
    return +Counter(survivors_removed=len(survivors) - len(left), survivors_edited=edited)


def _languages(documents: Documents, choice: TokenizerChoice) -> Tally:
    """Count the documents by their tokenizer, and by any language label that is unusable.

    A document with such a label falls back to the tokenizer of the option `language`.
    """
    labels: dict[str | None, int] = {None: int(documents.present.sum())}
    if documents.languages is not None:
        found = documents.languages.filter(documents.present).value_counts().to_pylist()
        labels = {each["values"]: each["counts"] for each in found}
    tokenizers: Counter[Any] = Counter()
    for label, rows in labels.items():
        tokenizers[choice.tokenizer_name(label)] += rows
    unusable = sorted(x for x in labels if x is not None and choice.fallback(x) is not None)
    fallbacks: Counter[Any] = Counter()
    for label in unusable[:COUNTED_LABELS]:
        fallbacks[label[:MAX_CHARS]] += labels[label]
    total = Counter(fallbacks=sum(labels[x] for x in unusable)) if choice.mixed else Counter()
    return Tally(total, {"tokenizers": tokenizers, "fallback_labels": fallbacks})
