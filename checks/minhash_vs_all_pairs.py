"""Checks the default `daskdedup minhash` against similarities that plain Python computes.

    python checks/minhash_vs_all_pairs.py CORPORA [--quick]

Every removed row must name a kept one that is at least `threshold` similar, and give that very
similarity. Of the rows with an earlier match at `threshold` + 0.05, under 1% may stay beside one.

CORPORA holds web_en.parquet and reuters.parquet. With --quick only the first half of the smaller
is read.
"""

import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.words_twin import split_words

THRESHOLDS, MARGIN, MISSED = (0.5, 0.7, 0.9), 0.05, 0.01
MARKS = ["minhash_keep", "minhash_survivor", "minhash_similarity"]


def shingles(text):
    """A text too short for a shingle has only itself."""
    words = split_words(text)
    return set(zip(*(words[i:] for i in range(5)), strict=False)) or {text}


def similar_pairs(texts):
    """`{(row, earlier row): similarity}`, from counting the shingles that any two rows share."""
    holders, sizes, pairs = defaultdict(list), [], {}
    for row, text in enumerate(texts):
        own, shared = shingles(text), Counter()
        sizes.append(len(own))
        for shingle in own:
            if rows := holders[shingle]:
                shared.update(rows)
            rows.append(row)
        for other, count in shared.items():
            if (similarity := count / (len(own) + sizes[other] - count)) >= min(THRESHOLDS):
                pairs[row, other] = similarity
    return pairs


def removals(texts, threshold):
    """`{row: (survivor, similarity)}`, as the command gives them."""
    with TemporaryDirectory() as folder:
        corpus, output = f"{folder}/corpus.parquet", f"{folder}/out"
        pq.write_table(pa.table({"row": range(len(texts)), "text": texts}), corpus)
        command = ["minhash", corpus, "-o", output, f"--threshold={threshold}", "--quiet"]
        command += ["--mark", "--id-column=row"]
        subprocess.run([sys.executable, "-m", "daskdedup", *command], check=True)
        marks = pq.read_table(output, columns=["row", *MARKS]).to_pydict().values()
    return {row: tuple(match) for row, keep, *match in zip(*marks, strict=True) if not keep}


def main(corpora, quick):
    failed = False
    for name in ["reuters"] if quick else ["reuters", "web_en"]:
        texts = pq.read_table(Path(corpora, f"{name}.parquet"))["text"].to_pylist()
        texts = texts[: len(texts) // 2] if quick else texts
        pairs = similar_pairs(texts)
        for threshold in THRESHOLDS:
            removed = removals(texts, threshold)
            unjustified = sum(
                survivor in removed or not pairs.get((row, survivor)) == similarity >= threshold
                for row, (survivor, similarity) in removed.items()
            )
            close = [pair for pair, similarity in pairs.items() if similarity >= threshold + MARGIN]
            matched = {row for row, _ in close}
            missed = {row for row, other in close if row not in removed and other not in removed}
            failed = failed or unjustified > 0 or len(missed) >= MISSED * len(matched)
            print(
                f"{name:8} threshold {threshold}: {len(texts):,} rows, {len(removed)} removed, "
                f"{unjustified} without a kept match, {len(missed)} missed of {len(matched)}",
                flush=True,
            )
    sys.exit(failed)


if __name__ == "__main__":
    main(sys.argv[1], "--quick" in sys.argv[2:])
