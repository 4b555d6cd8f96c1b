"""Compares what every method gives in this Python and in another, such as one under qemu.

    python checks/cross_results.py COMMAND...

COMMAND starts the other Python. Each method runs with its defaults, with each preset, and with the
tokenizers of several languages. Every mark of every row must be equal, and so must the indexes.
"""

import importlib
import platform
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import daskdedup as dedup
from daskdedup.cpu import chosen_path
from daskdedup.dataframe.specs import keywords_for
from daskdedup.methods import METHODS, Input

# Between them, these use the kernels of every tokenizer. spaCy has sentences in all but Thai.
LANGUAGES = "de", "hi", "ja", "ru", "th", "ur", "vi", "zh"
THAI = [
    "วันนี้อากาศดีมาก ฉันอยากไปเดินเล่นที่ทะเล",
    "รถไฟออกจากสถานีตอนแปดโมงเช้า",
    "เขาอ่านหนังสือทุกคืนก่อนนอนครับ",
]
FOOTER = "\nAll rights reserved.\n"


def write_corpus(folder):
    """Docstrings and texts in other languages, with copies, edited copies and shared passages."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    rng, rows = random.Random(0), []
    english = importlib.import_module("support.texts").docstrings()
    rows += [("en", "\n\n".join(rng.sample(english, 2)) + FOOTER) for _ in range(300)]
    for code in LANGUAGES:
        examples = f"spacy.lang.{code}.examples"
        sentences = THAI if code == "th" else importlib.import_module(examples).sentences
        rows += [(code, " ".join(rng.choices(sentences, k=8))) for _ in range(20)]
    originals = [*range(len(rows)), *rng.choices(range(len(rows)), k=len(rows))]
    for code, text in [rows[i] for i in originals[len(rows) :]]:
        at, length = rng.randrange(len(text)), rng.choice([0, 5, 40, 200])
        rows.append((code, text[:at] + text[at + length :]))

    # The cosines of a row and its copies lie on both sides of the usual thresholds.
    centres, noise = np.random.default_rng(0).normal(size=(2, len(rows), 64))
    vectors = centres[originals] + noise * np.linspace(0.4, 0, len(rows))[:, np.newaxis]
    languages, texts = zip(*rows, strict=True)
    corpus = {
        "id": range(len(rows)),
        "text": texts,
        "language": languages,
        "url": [f"https://{rng.choice(['', 'WWW.'])}example.com/{i}#top" for i in originals],
        "vector": list(vectors.astype(np.float32)),
    }
    pq.write_table(pa.table(corpus), folder / "corpus.parquet")
    pq.write_table(pa.table({"question": texts[::20]}), folder / "benchmark.parquet")


def steps(folder):
    """Yield a name and a step for each way to run each method."""
    for name, kind in METHODS.items():
        step = {"method": name, "mark": True, "id_column": "id"}
        if "vector_column" in keywords_for(kind):
            step["vector_column"] = "vector"
        elif kind.reads is Input.VECTOR:
            step["column"] = "vector"
        if "benchmarks" in kind.supports:
            step["benchmarks"] = {"quiz": (folder / "benchmark.parquet", "question")}
        yield name, step
        for preset in kind.presets:
            yield f"{name} with the preset {preset}", step | {"preset": preset}
        if "language_column" in kind.supports:
            yield f"{name} by language", step | {"language_column": "language"}


def run_all(folder, side):
    print(f"Running on {platform.machine()}, with the CPU path {chosen_path()}", flush=True)
    for name, step in steps(folder):
        output = folder / side / name
        index = output / "index" if "index" in METHODS[step["method"]].supports else None
        dedup.Job(folder / "corpus.parquet", [step], output=output / "rows", save_index=index).run()


def results(output):
    """A run's rows, and the bytes of its index besides the manifest."""
    files = (each for each in output.glob("index/**/part-*") if each.suffix != ".documents")
    index = {each.relative_to(output): each.read_bytes() for each in files}
    return pq.read_table(output / "rows/corpus.parquet"), index


def compare(folder):
    """Yield for each step whether both sides agree. One that changes no row would show nothing."""
    for name, step in steps(folder):
        rows, index = ours = results(folder / "here" / name)
        same = ours == results(folder / "there" / name)
        marks = rows.to_pydict()
        keeps = marks.get(f"{step['method']}_keep", [True] * len(rows))
        texts = marks.get(f"{step['method']}_text", marks["text"])
        fates = zip(keeps, texts, marks["text"], strict=True)
        changed = sum(not keep or new != old for keep, new, old in fates)
        verdict = "same" if same else "DIFFERENT"
        print(f"{name:40} {changed:4} rows changed, {len(index):3} index files: {verdict}")
        yield same and changed > 0


if __name__ == "__main__":
    if sys.argv[1] == "--there":
        sys.exit(run_all(Path(sys.argv[2]), "there"))
    with TemporaryDirectory() as temporary:
        write_corpus(folder := Path(temporary))
        run_all(folder, "here")
        subprocess.run([*sys.argv[1:], __file__, "--there", folder], check=True)
        passed = list(compare(folder))
    sys.exit(not all(passed))
