"""The layout of the records in datatrove's files, and the names of those files.

As in datatrove, a "rank" here is the number of a task. A document is known by the rank of the task
that read it, and by its number within that task.
"""

import re

from daskdedup.config import MinhashConfig, SentDedupConfig
from daskdedup.methods import sentences
from daskdedup.methods.minhash import chained
from daskdedup.stored.records import RecordField, RecordLayout

_DOCUMENT = RecordField("document number", 32)
_WINDOW = RecordField("sentence number within a document", 16)

# MinHash. `bucket_000/00000.minhash.sig` holds one task's bands for one bucket.
SIGNATURES_SUFFIX = ".minhash.sig"
MINHASH_INDEX_SUFFIX = ".minhash.index"
PAIRS_SUFFIX = ".dups"
SIGNATURES_NAME = re.compile(rf"(?P<rank>\d+){re.escape(SIGNATURES_SUFFIX)}")

# Two documents, each as a rank and a number. A rank and a number with every bit set mean "an
# index".
PAIRS = RecordLayout((RecordField("rank or document number", 32, 4),), ordered=False)

# The files that datatrove's third stage writes for each task.
REMOVALS_SUFFIX, IDS_SUFFIX, SIZES_SUFFIX = ".remove", ".clusters", ".sizes"
VERDICTS = {
    REMOVALS_SUFFIX: RecordLayout((_DOCUMENT,)),
    IDS_SUFFIX: RecordLayout((_DOCUMENT, RecordField("cluster id", 32))),
    SIZES_SUFFIX: RecordLayout((_DOCUMENT, RecordField("cluster size", 32))),
}


def minhash_index(config: MinhashConfig) -> RecordLayout:
    return RecordLayout(
        (RecordField("hash", config.hash_config.precision, config.hashes_per_bucket),)
    )


def signatures(config: MinhashConfig) -> RecordLayout:
    return RecordLayout((*minhash_index(config).fields, _DOCUMENT))


def bucket_name(bucket: int) -> str:
    return f"bucket_{bucket:03d}"


def signatures_name(bucket: int, rank: int) -> str:
    return f"{bucket_name(bucket)}/{rank:05d}{SIGNATURES_SUFFIX}"


def minhash_index_name(bucket: int, name: str) -> str:
    return chained.INDEX_FILE.format(bucket=bucket, name=name)


def workers_index_name(bucket: int, name: str, worker: int) -> str:
    return minhash_index_name(bucket, f"{name}_{worker:02d}")


def pairs_name(bucket: int, worker: int) -> str:
    return f"{bucket:05d}_{worker:02d}{PAIRS_SUFFIX}"


def verdicts_name(rank: int, suffix: str) -> str:
    return f"{rank:06d}{suffix}"


# Sentences. `0000/00000.c4_sig` holds one task's windows for one finder's range of hashes.
WINDOWS_SUFFIX = ".c4_sig"
REPEATS_SUFFIX = ".c4_dup"

REPEATS = RecordLayout((_DOCUMENT, _WINDOW), ordered=False)


def sentence_index(config: SentDedupConfig) -> RecordLayout:
    return RecordLayout((RecordField("hash", config.hash_config.precision),))


def windows(config: SentDedupConfig) -> RecordLayout:
    return RecordLayout((*sentence_index(config).fields, _DOCUMENT, _WINDOW))


def finder_name(finder: int) -> str:
    return f"{finder:04d}"


def windows_name(finder: int, rank: int) -> str:
    return f"{finder_name(finder)}/{rank:05d}{WINDOWS_SUFFIX}"


def repeats_name(windows_name: str) -> str:
    return windows_name.removesuffix(WINDOWS_SUFFIX) + REPEATS_SUFFIX


def sentence_index_name(name: str) -> str:
    return sentences.INDEX_FILE.format(name=name)
