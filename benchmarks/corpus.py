"""Makes a corpus of any size from a real one, with about a third near-duplicates.

An original is a chain of short passages drawn from all over the source, as long as one of its
documents. So the words and the typography are real, and no two originals are alike. A copy takes
the chain of any earlier original, and has one passage in fifty replaced.

    python benchmarks/corpus.py SOURCE.parquet FOLDER GIGABYTES
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

PASSAGE_WORDS = 12
COPIES = 1 / 3
REPLACED = 1 / 50
FILE_BYTES = 250e6
ROW_GROUP = 2000


def generate(source, folder, gigabytes):
    """Write Parquet files with the columns `id` and `text`. Return the number of documents."""
    passages, lengths, size = _passages(source, PASSAGE_WORDS)
    total = round(gigabytes * 1e9 / size)
    _write(folder, total, round(FILE_BYTES / size), ROW_GROUP, passages, lengths)
    return total


def generate_short(source, folder, documents):
    """The same, with sixteen words in each document."""
    passages, _, _ = _passages(source, 2)
    _write(folder, documents, 2_000_000, 50_000, passages, np.array([8]))


def _passages(source, words):
    """The passages, how many each document has, and the bytes of an average document."""
    texts = pq.read_table(source, columns=["text"])["text"].drop_null().cast(pa.large_string())
    texts = texts.combine_chunks()
    _, offsets, data = texts.buffers()
    offsets = np.frombuffer(offsets, np.int64)[: len(texts) + 1]
    spaces = np.flatnonzero(np.frombuffer(data, np.uint8)[: offsets[-1]] == ord(" "))
    cuts = np.ascontiguousarray(spaces[::words] + 1)
    passages = pa.LargeStringArray.from_buffers(len(cuts) - 1, pa.py_buffer(cuts), data)
    return passages, np.maximum(np.diff(cuts.searchsorted(offsets)), 1), offsets[-1] / len(texts)


def _write(folder, total, per_file, per_group, passages, lengths):
    Path(folder).mkdir(parents=True, exist_ok=True)
    schema = pa.schema({"id": pa.int64(), "text": pa.string()})
    for number, first in enumerate(range(0, total, per_file)):
        ids = np.arange(first, min(first + per_file, total), dtype=np.uint64)
        with pq.ParquetWriter(Path(folder, f"{number:05}.parquet"), schema) as writer:
            for group in np.split(ids, range(per_group, len(ids), per_group)):
                table = pa.table({"id": group, "text": _documents(group, passages, lengths)})
                writer.write_table(table.cast(schema))


def random_rows(texts, rows, words, seed=0):
    """Distinct rows of real words."""
    vocabulary = pc.unique(pc.utf8_split_whitespace(texts[:2000]).flatten())
    vocabulary = vocabulary.filter(pc.ascii_is_alpha(vocabulary))
    chosen = vocabulary.take(np.random.default_rng(seed).integers(0, len(vocabulary), rows * words))
    lists = pa.LargeListArray.from_arrays(np.arange(rows + 1) * words, chosen)
    return pc.binary_join(lists, pa.scalar(" ", pa.large_string()))


def _documents(ids, passages, lengths):
    originals = ids.copy()
    while (copies := (_uniform(originals, 1) < COPIES) & (originals > 0)).any():
        originals[copies] = _uniform(originals[copies], 2) * originals[copies]
    counts = lengths[(_uniform(originals, 3) * len(lengths)).astype(np.intp)]
    starts = np.concatenate([[0], np.cumsum(counts)])
    places = (np.arange(starts[-1]) - starts[:-1].repeat(counts)).astype(np.uint64) + 4
    own, inherited = ids.repeat(counts), originals.repeat(counts)
    seeds = np.where(_uniform(own, places + 2**20) < REPLACED, own, inherited)
    chain = passages.take((_uniform(seeds, places) * len(passages)).astype(np.intp))
    _, offsets, data = chain.buffers()
    offsets = np.frombuffer(offsets, np.int64)[starts]
    return pa.LargeStringArray.from_buffers(len(ids), pa.py_buffer(offsets), data)


def _uniform(seeds, draw):
    """A number in [0, 1) that depends only on the seed and the draw: SplitMix64's mixer."""
    x = (seeds << 24) + draw
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return ((x ^ x >> 31) >> 11) / 2**53


if __name__ == "__main__":
    print(f"{generate(sys.argv[1], sys.argv[2], float(sys.argv[3])):,} documents")
