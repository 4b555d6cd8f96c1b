"""A method's `sign`, `find` and `apply`, run as the engine may: in batches, in any order."""

from dataclasses import replace
from functools import reduce
from operator import or_
from types import SimpleNamespace

import numpy as np
import pyarrow as pa

from _daskdedup.keys.rows import sort_rows
from daskdedup.methods.core.documents import Documents


def documents_of(texts, groups=None, languages=None):
    return replace(
        Documents.of(pa.array(texts, pa.large_string()), first=2**40),
        groups=None if groups is None else np.array(groups, np.uint64),
        languages=None if languages is None else pa.array(languages, pa.large_string()),
    )


def batches(documents, size):
    return [documents[at : at + size] for at in range(0, max(len(documents), 1), size)]


def run(method, texts, groups=None, languages=None, sign_size=10**6, apply_size=10**6):
    """The merged outcome, with lists in place of arrays."""
    method = replace(method, usage=replace(method.usage, grouped=groups is not None))
    documents, finder = documents_of(texts, groups, languages), getattr(method, "algorithm", method)
    keys = np.concatenate([finder.sign(part)[0] for part in batches(documents, sign_size)[::-1]])
    found = finder.find(sort_rows(keys))
    verdicts = method.arrange(found[::-1])
    outcomes = [method.apply(part, verdicts) for part in batches(documents, apply_size)]
    values = [{"keep": each.keep, "text": each.text} | each.marks for each in outcomes]
    tally = reduce(or_, (outcome.tally for outcome in outcomes[::-1]))
    marks = {
        name: [value for each in values for value in pa.array(each[name], kind).to_pylist()]
        for name, kind in method.marks.items()
        if name != "survivor"  # which the engine fills in
    }
    return SimpleNamespace(
        **marks | {"keep": np.concatenate([outcome.keep for outcome in outcomes]).tolist()},
        counts=+tally.counts,
        frequent=list(map(list, tally.frequent)),
        losses=[each.total for each in tally.frequent],
    )


def two_rounds(method, *batches):
    """The keys of both rounds of `substrings`, and the verdicts."""
    [flanks] = method.rounds
    keys = sort_rows(np.concatenate([method.sign(each)[0] for each in batches]))
    verdicts = method.find(keys)
    questions = flanks.questions(verdicts)
    answers = sort_rows(np.concatenate([flanks.sign(each, questions) for each in batches]))
    return keys, answers, method.arrange(np.concatenate([verdicts, flanks.find(answers)]))
