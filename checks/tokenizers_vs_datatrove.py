"""Compare words, sentences, spans and signatures with datatrove's, for every distinct tokenizer.

    python checks/tokenizers_vs_datatrove.py CORPORA [--quick]

CORPORA holds multi.parquet and udhr.parquet. Each tokenizer gets all the rows of its own
languages and a spread of the others. Tokenizers that are not installed are listed, not run.
"""

import argparse
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from datatrove.pipeline.dedup import MinhashDedupSignature

from daskdedup.errors import FallbackWarning, TokenizerError
from daskdedup.methods.core.documents import Documents
from daskdedup.methods.minhash import as_datatrove
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.text.languages.python import in_bytes
from daskdedup.text.languages.table import Language, languages

QUICK_CHARACTERS = 1500


def spread(texts: list[str], count: int, turn: int) -> list[str]:
    """`count` of the texts, evenly spaced, and others for each `turn`."""
    step = max(1, len(texts) // max(1, count))
    return texts[turn % step :: step][:count]


def by_document(values: Any, starts: Any) -> list[list[Any]]:
    values = values.tolist()
    return [values[first:last] for first, last in pairwise(starts.tolist())]


def compare(choice: TokenizerChoice, texts: list[str]) -> Counter[str]:
    """Count the differences of each kind, and the times that datatrove raised."""
    array = pa.array(texts, pa.large_string())
    ours = choice.tokenizer()
    step = MinhashDedupSignature("memory://unused", language=choice.language)
    theirs = step.word_tokenizer

    def signature(text: str) -> list[int] | None:
        shingles = step.get_shingles(text)
        return np.ravel(np.uint64(step.get_signature(shingles))).tolist() if shingles.size else None

    method = as_datatrove(
        language=choice.language,
        python_tokenizer=choice.python_tokenizer,
        ambiguous_codes=choice.ambiguous_codes,
    )
    bands, signed = method.hashes(Documents.of(array))
    rows = bands.reshape(len(texts), -1)
    pairs: dict[str, tuple[list[Any], Callable[[str], Any]]] = {
        "words": (
            by_document(*ours.words(array)),
            lambda text: [f"{word} " for word in theirs.word_tokenize(text)],
        ),
        "sentences": (by_document(*ours.sentences(array)), theirs.sent_tokenize),
        "spans": (
            by_document(*ours.spans(array)),
            lambda text: in_bytes(text, [end for _, end in theirs.span_tokenize(text)]),
        ),
        "signatures": (
            [row if has else None for row, has in zip(rows.tolist(), signed, strict=True)],
            signature,
        ),
    }
    counts: Counter[str] = Counter()
    for kind, (results, reference) in pairs.items():
        for text, result in zip(texts, results, strict=True):
            try:
                counts[f"{kind} differ"] += reference(text) != result
            except Exception as error:
                counts[f"datatrove raised {type(error).__name__} for {kind}"] += 1
    return +counts


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--quick", action="store_true", help="a few short rows for each tokenizer")
    parser.add_argument("--foreign", type=int, default=100, help="rows of other languages")
    parser.add_argument("--only", default="", help="tokenizers whose name matches this pattern")
    options = parser.parse_args()
    warnings.simplefilter("ignore", FallbackWarning)

    known = languages()
    rows: list[tuple[Language, str]] = []
    for name in ("multi", "udhr"):
        table = pq.read_table(options.corpora / f"{name}.parquet", columns=["language", "text"])
        for label, text in zip(*table.to_pydict().values(), strict=True):
            rows.append((known.get(label, known["und"]), text))

    failed = False
    codes = {language: code for code, language in known.items() if len(code) == 8}
    for turn, (language, code) in enumerate(sorted(codes.items())):
        name = f"{language.tokenizer} {language.arg}".strip()
        if not re.search(options.only, name) or (options.quick and not language.native):
            continue
        try:
            choice = TokenizerChoice(code, python_tokenizer=not language.native)
        except TokenizerError as error:
            print(f"{name}: not run. {error}")
            failed |= language.native
            continue
        own = [text for label, text in rows if label == language]
        foreign = [text for label, text in rows if label != language]
        if options.quick:
            texts = [
                text[:QUICK_CHARACTERS] for text in spread(own, 5, 0) + spread(foreign, 2, turn)
            ]
        else:
            texts = own + spread(foreign, options.foreign if language.native else 0, turn)
        counts = compare(choice, texts)
        failed |= any(kind.endswith("differ") for kind in counts)
        notes = "".join(f", {kind}: {count}" for kind, count in counts.items())
        print(f"{name}: {len(texts):,} rows{notes}", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
