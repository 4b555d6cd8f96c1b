"""Four methods on texts that fit in memory, with the decisions of datatrove and Data-Juicer.

They call a method's `sign`, `find` and `apply` directly, and not through the engine. So a call
needs no task graph and no scratch files, and the classes can take one batch at a time.
"""

from daskdedup.memory.exact import ExactDedup, exact_dedup
from daskdedup.memory.lines import FrequentLine, LineDedup, LineDedupResult, line_dedup, line_hashes
from daskdedup.memory.minhash import MinHashDedup, minhash_dedup, minhash_signatures
from daskdedup.memory.sentences import SentenceDedup, SentenceDedupResult, sentence_dedup
from daskdedup.memory.simplify import simplify_text
from daskdedup.text.languages.table import Language, languages

__all__ = [
    "ExactDedup",
    "FrequentLine",
    "Language",
    "LineDedup",
    "LineDedupResult",
    "MinHashDedup",
    "SentenceDedup",
    "SentenceDedupResult",
    "exact_dedup",
    "languages",
    "line_dedup",
    "line_hashes",
    "minhash_dedup",
    "minhash_signatures",
    "sentence_dedup",
    "simplify_text",
]
