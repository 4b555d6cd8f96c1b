"""Line deduplication in plain Python: Data-Juicer's rules, slowly and obviously."""

import hashlib
import re
import string
from collections import Counter

from daskdedup.config import LineDedupConfig

TAG = re.compile(r"</?[a-z][^>]*>?", re.IGNORECASE)
SPECIAL = re.compile(rf"[\s\d{re.escape(string.punctuation)}]+")


def line_hash(line, config):
    """The MD5 of the line's key, or "" if a rule spares the line."""
    bare = line.strip()
    if (
        len(bare) < config.min_line_length
        or (config.skip_brackets and not bare.strip("{}[]();"))
        or (config.skip_markdown_headers and bare.startswith("#"))
        or (config.skip_latex_env and bare.startswith(("\\begin{", "\\end{")))
        or (config.skip_html_tags and TAG.fullmatch(bare))
    ):
        return ""
    if config.lowercase:
        line = line.lower()
    if config.ignore_special_character:
        line = SPECIAL.sub("", line)
    return hashlib.md5(line.strip().encode()).hexdigest()


def line_hashes(texts, **options):
    config = LineDedupConfig(**options)
    return [[line_hash(line, config) for line in text.split("\n")] for text in texts]


def line_dedup(texts, **options):
    """Each text without its frequent lines."""
    if len(texts) < 2:
        return list(texts)
    threshold = LineDedupConfig(**options).frequency_threshold
    hashes = line_hashes(texts, **options)
    totals = Counter(key for keys in hashes for key in set(keys) if key)
    frequent = {key for key, total in totals.items() if total > threshold}
    return [
        "\n".join(
            line for line, key in zip(text.split("\n"), keys, strict=True) if key not in frequent
        )
        for text, keys in zip(texts, hashes, strict=True)
    ]
