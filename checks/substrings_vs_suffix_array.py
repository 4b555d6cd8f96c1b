"""Compares every row that `daskdedup substrings` writes with a suffix array's answer.

    python checks/substrings_vs_suffix_array.py CORPORA [--quick]

CORPORA holds web_en.parquet and reuters.parquet. With --quick only the smaller is read.
"""

import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.substrings_twin import SuffixArray, cut

MARKS = ["substrings_text", "substrings_removed", "substrings_keep"]
SHRINKING = [{"whole_words": False}, {"whole_sentences": False}, {}]


def marked(corpus, *options):
    with TemporaryDirectory() as folder:
        command = ["substrings", corpus, "-o", f"{folder}/out", "--mark", "--quiet", *options]
        subprocess.run([sys.executable, "-m", "daskdedup", *command], check=True)
        table = pq.read_table(sorted(Path(folder, "out").glob("*.parquet")), columns=MARKS)
    return list(zip(*table.to_pydict().values(), strict=True))


def main(corpora, quick):
    failed = False
    for name in ["reuters"] if quick else ["reuters", "web_en"]:
        corpus = Path(corpora, f"{name}.parquet")
        texts = pq.read_table(corpus)["text"].to_pylist()
        suffixes = SuffixArray(texts)
        for size, all_copies in product((100, 500), (False, True)):
            masks = suffixes.repeated(size, all_copies)
            share = sum(mask.sum() for mask in masks) / sum(map(len, masks))
            one = SHRINKING[all_copies * (1 if size == 100 else 2)]  # the last is slow on many cuts
            for shrinking in [one] if quick else SHRINKING:
                options = [f"--min-bytes={size}", *["--all-copies"] * all_copies]
                options += [f"--no-{name.replace('_', '-')}" for name in shrinking]
                expected = (
                    cut(*each, size, **shrinking) for each in zip(texts, masks, strict=True)
                )
                differ = sum(
                    a != b for a, b in zip(marked(corpus, *options), expected, strict=True)
                )
                failed = failed or differ > 0 or not share
                print(
                    f"{name:8} {' '.join(options):52} {len(texts):7,} rows, "
                    f"{share:.2%} of bytes repeated, {differ} differ",
                    flush=True,
                )
    sys.exit(failed)


if __name__ == "__main__":
    main(sys.argv[1], "--quick" in sys.argv[2:])
