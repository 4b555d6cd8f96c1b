"""What the last pass counts of each step, for the summary and the report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from daskdedup.engine.output.explanations import removed_by_input
from daskdedup.engine.scan.filtered import AppliedStep
from daskdedup.engine.scan.numbering import Numbering
from daskdedup.methods.core.documents import Documents
from daskdedup.methods.core.examples import Examples, Picker
from daskdedup.methods.core.outcome import Tally
from daskdedup.text.arrow import offsets_of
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
    def of(
        cls,
        applied: AppliedStep,
        later: Sequence[AppliedStep],
        numbering: Numbering | None,
        with_examples: bool,
    ) -> Self:
        """Count what a step did to one batch. `later` is what the steps after it did."""
        step, documents, outcome = applied.step, applied.documents, applied.outcome
        left = documents.sizes if outcome.text is None else np.diff(offsets_of(outcome.text))
        counts = Counter(
            documents_in=len(documents),
            documents_removed=len(documents) - int(outcome.keep.sum()),
            null_texts=len(documents) - int(documents.present.sum()),
            bytes_in=int(documents.sizes.sum()),
            bytes_kept=int(left[outcome.keep].sum()),
        )
        if later and "survivor" in step.method.marks:
            counts.update(_survivors(applied, later))
        general, examples = Tally(counts), Examples()
        if numbering and (numbering.has_several_inputs or step.references):
            general |= Tally(histograms={"inputs": removed_by_input(applied, numbering)})
        if step.method.tokenizers:
            general |= _languages(documents, step.method.tokenizers)
        if with_examples:
            columns = list(map(str, step.reader.content.columns))
            picker = Picker(documents, outcome.keep, step.labels(applied.table), columns)
            examples = step.method.examples(picker, applied.verdicts, outcome)
        return cls(general, outcome.tally, examples)

    def __or__(self, other: Self) -> Self:
        return type(self)(
            self.general | other.general, self.own | other.own, self.examples | other.examples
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
