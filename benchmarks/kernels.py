"""Each step alone: its time, and how long it holds the GIL."""

import ctypes
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from _daskdedup.hashing.digests import xxh128
from _daskdedup.hashing.minima import minima
from _daskdedup.keys.rows import sort_rows
from _daskdedup.sketches.bands import band_keys
from _daskdedup.sketches.sets import distinct
from _daskdedup.sketches.shingles import shingle
from benchmarks.clustering import bucket_pairs
from benchmarks.harness import WARM_UP, load_texts, markdown, timed
from daskdedup.config import HashConfig, TextNormConfig
from daskdedup.cpu import chosen_path
from daskdedup.methods.core.documents import Documents
from daskdedup.methods.core.windows import hash_windows
from daskdedup.methods.lines import Lines
from daskdedup.methods.minhash import MinHash, as_datatrove
from daskdedup.methods.minhash.chained import cluster
from daskdedup.methods.minhash.signing import permutations
from daskdedup.methods.sentences import Sentences
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.text.normalize import simplify
from daskdedup.text.words import hash_words

SECONDS = 0.5  # the least that a step is repeated for
CLUSTERED = 1_000_000  # simulated documents
SAMPLE_INTERVAL = 97e-6


def each_step(documents, step):
    """Call `step` with a name, a function and inputs that cover the corpus, for the outputs."""
    tokenizer, method, path = TokenizerChoice().tokenizer(), as_datatrove(), chosen_path()
    for each in (method, MinHash.of().algorithm, Sentences.compatible(), Lines.compatible()):
        each.sign(Documents.of(pa.array(WARM_UP, pa.large_string())))
    slices = documents.map(lambda part: part)
    texts = [part.texts for part in slices]
    (a, b), default = permutations(1, 112), MinHash.of().signer.normalizer

    simple = step("Normalise", partial(simplify, config=TextNormConfig()), texts)
    hashed = step("Normalise, and hash words", lambda t: hash_words(t, default, False), texts)
    rolled = step("Combine words into shingles", lambda part: shingle(*part, 5), hashed)
    step("Default band keys", lambda part: band_keys(*part, 25, 5, 1), rolled)
    step("Sort shingles, for the check", lambda part: distinct(*part), rolled)
    words = step("Split words by spaCy's rules", tokenizer.words, simple)
    shingles = step("Hash shingles, xxhash", partial(hash_windows, n=5, config=HashConfig()), words)
    step("Hash shingles, sha1", partial(hash_windows, n=5, config=HashConfig(64, "sha1")), words)
    step("Permute", lambda part: minima(*part, a, b, 64, path), shingles)
    # A task gets about 16 MB of keys, and the one that clusters gets the pairs of a large corpus.
    keys = step("Sort bands", sort_rows, [np.concatenate(method.sign(documents))])
    step("Pair", method.find, keys)
    step("Cluster", cluster, [list(bucket_pairs(0, CLUSTERED, 3))], CLUSTERED)
    step("Split sentences", tokenizer.spans, texts)
    step("Hash lines", Lines.compatible().places, slices)
    step("Hash documents", xxh128, texts)
    step("All of the preset's `sign`", method.sign, [documents])
    step("All of the sentences' `sign`", Sentences.compatible().sign, [documents])
    step("All of the lines' `sign`", Lines.compatible().sign, [documents])


def run(function, inputs):
    for each in inputs:
        function(each)


def gil_sampler():
    with TemporaryDirectory() as folder:
        library = f"{folder}/gil.so"
        source = Path(__file__).with_name("gil.c")
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
        sampler = ctypes.CDLL(library)
    sampler.count_alarms(ctypes.pythonapi.PyGILState_Check)
    return [ctypes.c_long.in_dll(sampler, name) for name in ("samples", "held")]


def gil_share(function, inputs, samples, held):
    samples.value = held.value = 0
    signal.setitimer(signal.ITIMER_REAL, SAMPLE_INTERVAL, SAMPLE_INTERVAL)
    run(function, inputs)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return held.value / samples.value


def table(corpus):
    documents = Documents.of(load_texts(corpus))
    sampler, rows = gil_sampler(), []

    def step(name, function, inputs, covered=None):
        seconds, _ = timed(run, function, inputs)
        repeated = inputs * int(SECONDS / seconds + 1)
        share = gil_share(function, repeated, *sampler)
        rows.append((name, f"{seconds / (covered or len(documents)) * 1e6:.2f}", f"{share:.1%}"))
        return list(map(function, inputs))

    each_step(documents, step)
    return markdown(["Step", "µs a document", "GIL held"], rows)


if __name__ == "__main__":
    print(table(sys.argv[1]))
