"""Compares the preset of `decontaminate` and the drop-in step with datatrove, row by row.

    python checks/decontaminate_vs_datatrove.py CORPORA [--quick]

CORPORA holds web_en.parquet, any Parquet files in tuning/, and the benchmarks that leak_data.py
names. With --quick each corpus is sampled, since datatrove takes minutes for all.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq
from datatrove.pipeline.decont.n_grams import NGramsDecontFilter
from datatrove.utils.logging import logger
from leak_data import benchmarks_in, flagged, texts_of

import daskdedup.datatrove as ours

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.decontamination import hits, write_index

QUICK_CHARACTERS = 300_000


def compare(corpora, pairs, quick):
    tasks = {
        name: zip(*pq.read_table(path, columns=columns).to_pydict().values(), strict=True)
        for name, (path, columns) in pairs.items()
    }
    files = dict.fromkeys(sorted(corpora.glob("tuning/*.parquet")))
    with TemporaryDirectory() as index:
        theirs = NGramsDecontFilter(write_index(index, tasks))
        for path, columns in (files | {corpora / "web_en.parquet": ["text"]}).items():
            texts = texts_of(path, columns)
            texts = texts[:: sum(map(len, texts)) // QUICK_CHARACTERS + 1 if quick else 1]
            expected, found = hits(theirs, texts), hits(ours.NGramsDecontFilter(index), texts)
            preset = flagged(texts, pairs, preset="datatrove")
            rows = zip(expected, found, preset, strict=True)
            differ = sum(a != b or bool(a) != c for a, b, c in rows)
            count = sum(map(bool, expected))
            print(f"{path.stem:31} {len(texts):7,} rows, {count:5,} by datatrove, {differ} differ")
            yield not differ


if __name__ == "__main__":
    logger.disable("datatrove")
    corpora = Path(sys.argv[1])
    passed = list(compare(corpora, benchmarks_in(corpora), "--quick" in sys.argv[2:]))
    sys.exit(not all(passed))
