"""Checks the default `daskdedup minhash` against similarities that plain Python computes.

    python checks/minhash_vs_all_pairs.py CORPORA [--quick]

1. Every removed row names a kept one that is at least `threshold` similar, and gives that very
   similarity.
2. At most 0.1% of the kept rows have a kept one at `threshold` + 0.05. In the news and the web
   pages, under 1% of the rows with an earlier match at that similarity stay beside one.
3. A removed row is in its survivor's component, and under 1% of the rows with a match at
   `threshold` + 0.05 have one in another component.
4. Of generated revisions, about as many stay as if each were compared with all that stayed before.

CORPORA holds reuters.parquet, web_en.parquet and tuning/truthfulqa_judge.parquet. With --quick only
half of the first is read, and the generated corpora are smaller.
"""

import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support import revisions
from support.words_twin import split_words

MARGIN = 0.05
MARKS = ["keep", "survivor", "similarity", "component"]


def shingles(text):
    """A text too short for a shingle has only itself."""
    words = split_words(text)
    return set(zip(*(words[i:] for i in range(5)), strict=False)) or {text}


def similar_rows(texts, least):
    """For each row, `{earlier row: similarity}`, from counting the shingles that two rows share."""
    holders, sizes, found = defaultdict(list), np.zeros(len(texts), int), []
    for row, text in enumerate(texts):
        own, sharing = shingles(text), []
        sizes[row] = len(own)
        for shingle in own:
            sharing += holders[shingle]
            holders[shingle].append(row)
        others, shared = np.unique(np.array(sharing, int), return_counts=True)
        similarities = shared / (len(own) + sizes[others] - shared)
        close = similarities >= least
        found.append(dict(zip(others[close].tolist(), similarities[close].tolist(), strict=True)))
    return found


def marks(texts, threshold):
    """The columns of `MARKS`, as the command gives them."""
    with TemporaryDirectory() as folder:
        corpus, output = f"{folder}/corpus.parquet", f"{folder}/out"
        pq.write_table(pa.table({"row": range(len(texts)), "text": texts}), corpus)
        command = ["minhash", corpus, "-o", output, f"--threshold={threshold}", "--quiet"]
        command += ["--mark", "--id-column=row"]
        subprocess.run([sys.executable, "-m", "daskdedup", *command], check=True)
        return pq.read_table(output, columns=[f"minhash_{n}" for n in MARKS]).to_pydict().values()


def kept_by_all_pairs(similar, threshold):
    stays = []
    for earlier in similar:
        stays.append(not any(stays[row] and s >= threshold for row, s in earlier.items()))
    return sum(stays)


def passes(name, texts, similar, threshold, generated):
    keep, survivor, similarity, component = marks(texts, threshold)
    unjustified = sum(
        not keep[survivor[row]]
        or not similar[row].get(survivor[row]) == similarity[row] >= threshold
        or component[row] != component[survivor[row]]
        for row in range(len(texts))
        if not keep[row]
    )
    close = [[row for row, s in each.items() if s >= threshold + MARGIN] for each in similar]
    missed = sum(keep[row] and any(keep[o] for o in each) for row, each in enumerate(close))
    apart = sum(any(component[o] != component[r] for o in each) for r, each in enumerate(close))
    matched, kept, ideal = sum(map(bool, close)), sum(keep), kept_by_all_pairs(similar, threshold)
    print(
        f"{name}, threshold {threshold}: {kept:,} of {len(texts):,} stay ({ideal:,} by all pairs), "
        f"{unjustified} go without a kept match. Of {matched:,} with a close match, {missed} stay "
        f"beside it, and {apart} are in another component.",
        flush=True,
    )
    few_missed = missed <= 0.001 * kept and max(missed, apart) < 0.01 * matched
    return not unjustified and few_missed and (not generated or abs(kept - ideal) <= 0.05 * ideal)


def corpora(folder, quick):
    """Yield each corpus's name, its texts, its thresholds, and whether it is generated."""

    def read(name, column="text"):
        return pq.read_table(Path(folder, f"{name}.parquet"))[column].to_pylist()

    news, scale = read("reuters"), 3 if quick else 1
    yield "News", news[: len(news) // 2] if quick else news, (0.5, 0.7, 0.9), False
    if not quick:
        yield "Web pages", read("web_en"), (0.5, 0.7, 0.9), False
        yield "Prompts", read("tuning/truthfulqa_judge", "prompt"), (0.7,), False
    chain = revisions.chain(1500 // scale)
    yield "Variants of a page", revisions.variants(2000 // scale), (0.7,), True
    yield "An edit history", revisions.edit_history(3000 // scale), (0.7,), True
    yield "A chain of edits", chain, (0.7,), True
    yield "A shuffled chain", random.Random(0).sample(chain, len(chain)), (0.7,), True


def main(folder, quick):
    results = []
    for name, texts, thresholds, generated in corpora(folder, quick):
        similar = similar_rows(texts, min(thresholds))
        results += [passes(name, texts, similar, each, generated) for each in thresholds]
    sys.exit(not all(results))


if __name__ == "__main__":
    main(sys.argv[1], "--quick" in sys.argv[2:])
