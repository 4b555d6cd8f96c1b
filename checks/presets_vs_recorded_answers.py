"""Compares every row with recorded answers of datatrove and Data-Juicer.

    python checks/presets_vs_recorded_answers.py CORPORA [--quick]

CORPORA holds NAME.parquet, and expected/NAME.METHOD.parquet with one row for each document.
Each answer is compared with the in-memory function's, and with the command's on threads and on a
cluster. With --quick the command runs in only one of those two ways.
"""

import hashlib
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

import daskdedup

LOOSE = {"frequency_threshold": 2, "lowercase": True, "ignore_special_character": True}
CASES = {
    "minhash": ("minhash", {}),
    "minhash-sha1": ("minhash", {"hash_fc": "sha1"}),
    "sentences": ("sentences", {}),
    "lines": ("lines", {}),
    "lines-loose": ("lines", LOOSE),
}


def md5s(texts, keep):
    pairs = zip(texts.to_pylist(), keep, strict=True)
    return [hashlib.md5(text.encode()).hexdigest() if kept else None for text, kept in pairs]


def in_memory(corpus, method, options):
    texts = pq.read_table(corpus)["text"]
    if method == "minhash":
        index = daskdedup.MinHashDedup(**options)
        index.add(texts)
        return {
            "keep": index.keep_mask(),
            "minhash_cluster_id": index.cluster_ids(),
            "minhash_cluster_size": index.cluster_sizes(),
            "first_hash": [(index.signature(i) or [None])[0] for i in range(len(texts))],
        }
    dedup = daskdedup.sentence_dedup if method == "sentences" else daskdedup.line_dedup
    text, keep = dedup(texts, **options)
    return {"keep": keep.to_pylist(), "text_md5": md5s(text, keep.to_pylist())}


def by_command(corpus, method, options, *where):
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in (
            options | {"preset": "data-juicer" if method == "lines" else "datatrove"}
        ).items()
    ]
    with TemporaryDirectory() as folder:
        command = ["daskdedup", method, corpus, "-o", f"{folder}/out", "--mark", "--quiet"]
        subprocess.run([sys.executable, "-m", *command, *flags, *where], check=True)
        table = pa.concat_tables(map(pq.read_table, sorted(Path(folder, "out").iterdir())))
    keep = [True] * len(table) if method == "lines" else table[f"{method}_keep"].to_pylist()
    if method == "minhash":
        marks = table.select(["minhash_cluster_id", "minhash_cluster_size"])
        return {"keep": keep, **marks.to_pydict()}
    return {"keep": keep, "text_md5": md5s(table[f"{method}_text"], keep)}


SURFACES = {
    "memory": in_memory,
    "threads": by_command,
    "2 workers": lambda *arguments: by_command(*arguments, "--workers", "2"),
}


def main(corpora, quick):
    answers = sorted(Path(corpora, "expected").glob("*.parquet"))
    if not answers:
        sys.exit(f"There are no answers in {corpora}/expected.")
    failed = False
    for number, path in enumerate(answers):
        name, case, _ = path.name.split(".")
        expected = pq.read_table(path).to_pydict()
        for surface, run in SURFACES.items():
            if quick and surface == ("threads" if number % 3 == 0 else "2 workers"):
                continue
            result = run(Path(corpora, f"{name}.parquet"), *CASES[case])
            columns = sorted(result.keys() & expected.keys())
            ours = zip(*(result[column] for column in columns), strict=True)
            theirs = zip(*(expected[column] for column in columns), strict=True)
            differences = [a != b for a, b in zip(ours, theirs, strict=True)]
            failed |= any(differences) or not differences
            print(
                f"{name:8} {case:13} {surface:10} {len(differences):7,} rows, "
                f"{result['keep'].count(False):5,} removed, {sum(differences)} differ",
                flush=True,
            )
    sys.exit(failed)


if __name__ == "__main__":
    main(sys.argv[1], "--quick" in sys.argv[2:])
