"""Signatures on one thread in ten languages, beside datatrove's. Fails if a target is missed.

    python -m benchmarks.languages CORPUS.parquet

The corpus has the columns `text` and `language`. Each side sees each document once, in a fresh
process, after its tokenizer is loaded.
"""

import argparse
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import WARM_UP, fresh, markdown, timed
from daskdedup.text.languages.table import names

TARGETS = {
    "deu_Latn": 70,
    "fra_Latn": 70,
    "spa_Latn": 70,
    "rus_Cyrl": 70,
    "arb_Arab": 70,
    "cmn_Hani": 45,
    "hin_Deva": 15,
    "jpn_Jpan": 6.5,
    "tha_Thai": 15,
    "vie_Latn": 15,
}


def texts_in(corpus, code):
    table = pq.read_table(corpus, columns=["text"], filters=[("language", "=", code)])
    return table["text"].cast(pa.large_string()).combine_chunks()


def ours(corpus, code):
    from daskdedup import minhash_signatures

    minhash_signatures(pa.array(WARM_UP), language=code, threads=1)
    return timed(minhash_signatures, texts_in(corpus, code), language=code, threads=1)


def theirs(corpus, code):
    from support.reference import signatures

    signatures(WARM_UP, code)
    return timed(signatures, texts_in(corpus, code).to_pylist(), code)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    rows, missed = [], []
    for code, target in TARGETS.items():
        (seconds, found), (their_seconds, expected) = (
            fresh(x, corpus, code) for x in (ours, theirs)
        )
        if found != expected:
            sys.exit(f"The signatures for {code} differ from datatrove's.")
        times = [f"{each / len(found) * 1e6:,.0f}" for each in (seconds, their_seconds)]
        ratio = their_seconds / seconds
        rows.append((names()[code], len(found), *times, f"**{ratio:.3g}×**"))
        missed += [f"{code} is under {target}×"] * (ratio < target)
    header = ["Language", "Documents", "µs a document", "datatrove's µs", "Ratio"]
    print(markdown(header, rows))
    if missed:
        sys.exit(f"Missed: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
