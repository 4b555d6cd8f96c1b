"""Signatures by other libraries, from raw text on one thread. They run in their own environment.

Each function sets its library up, and returns what is timed.
"""

from importlib.metadata import version

from benchmarks.harness import WARM_UP, load_texts, timed

HASHES, WORDS = 112, 5
BATCH = 32  # so few documents' shingles stay in the cache


def daft(texts):
    import daft
    from daft.functions import minhash, normalize

    daft.set_runner_native(num_threads=1)
    text = normalize(
        daft.col("text"), remove_punct=True, lowercase=True, nfd_unicode=True, white_space=True
    )
    signature = minhash(text, num_hashes=HASHES, ngram_size=WORDS, hash_function="xxhash")
    daft.from_pydict({"text": WARM_UP}).select(signature).collect()
    return daft.from_pydict({"text": texts}).select(signature).collect


def rensa(texts):
    from rensa import RMinHash

    texts = texts.to_pylist()
    return lambda: [
        RMinHash.digest_matrix_from_token_sets(
            [shingles(text, " ") for text in texts[start : start + BATCH]], HASHES, 1
        )
        for start in range(0, len(texts), BATCH)
    ]


def datasketch(texts):
    from datasketch import MinHash
    from xxhash import xxh32_intdigest

    texts = texts.to_pylist()
    sets = (shingles(text.encode(), b" ") for text in texts)
    return lambda: MinHash.bulk(sets, num_perm=HASHES, hashfunc=xxh32_intdigest)


def shingles(text, space):
    words = text.lower().split()
    return list(map(space.join, zip(*(words[i:] for i in range(WORDS)), strict=False)))


PEERS = {"Daft": daft, "rensa": rensa, "datasketch": datasketch}


def measure(name, corpus):
    """The peer's name with its version, and its microseconds a document."""
    texts = load_texts(corpus)
    seconds, _ = timed(PEERS[name](texts))
    return f"{name} {version(name)}", seconds / len(texts) * 1e6
