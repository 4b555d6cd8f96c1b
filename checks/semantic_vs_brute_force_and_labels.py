"""Checks `semantic` against the cosines of all pairs, and its model against labelled pairs.

    python checks/semantic_vs_brute_force_and_labels.py CORPORA [--quick]

1. Every removed row names a kept one whose cosine with it reaches the threshold.
2. At least 98% of the rows that brute force removes go, of real and of generated vectors.
3. No generated vector matches one of another family, which benchmarks/semantic.py relies on.
4. At least 85% of the Quora pairs that match are labelled as duplicates, and at most 5% of the
   pairs of PAWS that are labelled as different match.

CORPORA holds paraphrases/quora.parquet and paraphrases/paws.parquet, with the columns text_a,
text_b and label, and tuning/codealpaca.parquet. With --quick only a sample of the pairs is
embedded, and brute force runs on generated vectors alone.
"""

import re
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import daskdedup as dedup
from daskdedup.text.embedding.embedder import load_embedder
from daskdedup.text.embedding.files import DEFAULT_MODEL

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.vectors import Families, brute_force, column

ROUNDING = 5e-5
QUICK_QUORA, QUICK_PAWS = 600, 200


def finds_enough(name, vectors, threshold, family=None):
    table = pa.table({"row": np.arange(len(vectors)), "v": column(vectors)})
    marked = dedup.semantic(
        table, vector_column="v", threshold=threshold, id_column="row", mark=True
    )
    removed, expected = ~np.asarray(marked["semantic_keep"]), brute_force(vectors, threshold)
    survivors = np.asarray(marked["semantic_survivor"].filter(removed))
    cosines = np.einsum("ij,ij->i", vectors[removed], vectors[survivors])
    unjustified = (removed[survivors] | (cosines < threshold - ROUNDING)).sum()
    print(
        f"{name}, threshold {threshold}: {removed.sum():,} of {len(vectors):,} go, {unjustified} "
        f"without a kept match. Of the {expected.sum():,} that brute force removes, "
        f"{removed[expected].mean():.2%} go.",
        flush=True,
    )
    within = family is None or (family[removed] == family[survivors]).all()
    return within and not unjustified and removed[expected].mean() >= 0.98


def matches(pairs):
    """Which of the labelled pairs match, and which are labelled as duplicates."""
    texts = pa.chunked_array(pairs["text_a"].chunks + pairs["text_b"].chunks)
    table = pa.table({"text": texts, "pair": np.tile(np.arange(len(pairs)), 2)})
    keep = np.asarray(dedup.semantic(table, group_by="pair", mark=True)["semantic_keep"])
    return ~keep[len(pairs) :], np.asarray(pairs["label"]) == 1


def worded_alike(pairs):
    """The pairs that share half of their words or more, among which most of the matches are.

    A sample of those has so many matches that a few pairs at the threshold cannot tip the result.
    """
    columns = (pairs[name].to_pylist() for name in ("text_a", "text_b"))
    words = ([set(re.findall(r"\w+", text.lower())) for text in each] for each in columns)
    return pairs.filter([2 * len(a & b) >= len(a | b) for a, b in zip(*words, strict=True)])


def agrees_with_labels(quora, paws):
    matched, same = matches(quora)
    precision = same[matched].mean()
    print(
        f"Quora: {matched.sum()} of {len(quora):,} pairs match, and {precision:.1%} of those are "
        f"duplicates. That is {matched[same].mean():.1%} of the duplicates."
    )
    matched, same = matches(paws)
    wrong = matched[~same].mean()
    print(f"PAWS: {wrong:.1%} of {(~same).sum():,} pairs that differ in meaning match.", flush=True)
    return precision >= 0.85 and wrong <= 0.05


def main(folder, quick):
    quora, paws = (pq.read_table(f"{folder}/paraphrases/{n}.parquet") for n in ("quora", "paws"))
    if quick:
        quora, paws = worded_alike(quora)[:QUICK_QUORA], paws[:QUICK_PAWS]
    results = [agrees_with_labels(quora, paws)]
    families = Families(count := 10_000 if quick else 50_000)
    results.append(finds_enough("Generated", families.vectors(0, count), 0.95, families.family))
    if not quick:
        tasks = pq.read_table(f"{folder}/tuning/codealpaca.parquet")["instruction"]
        columns = quora["text_a"], quora["text_b"], tasks
        texts = pa.array(sorted({text for each in columns for text in each.to_pylist()}))
        vectors = load_embedder(DEFAULT_MODEL).embed(texts).vectors
        vectors = vectors[vectors.any(axis=1)]
        results += [finds_enough("Questions and tasks", vectors, each) for each in (0.95, 0.9, 0.8)]
    sys.exit(not all(results))


if __name__ == "__main__":
    main(sys.argv[1], "--quick" in sys.argv[2:])
