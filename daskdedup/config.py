"""The configuration classes of the reference tools, with their fields and their defaults."""

from dataclasses import dataclass
from functools import partial

from daskdedup.errors import OptionError
from daskdedup.options import Config, option

DATATROVE_VERSION = "0.10.1"

# Signatures cost 8 bytes a hash for each document. The largest published set-ups use 9,000 hashes.
MAX_HASHES = 65_536

_key = partial(option, changes_keys=True)
_norm = partial(_key, section="Normalisation")


@dataclass(frozen=True)
class HashConfig(Config):
    """The function that hashes shingles and sentence windows, and its width."""

    precision: int = _key(64, "Bits in one of datatrove's hashes.", choices=(32, 64))
    hash_fc: str = _key("xxhash", "datatrove's hash function.", choices=("xxhash", "sha1"))


@dataclass(frozen=True)
class TextNormConfig(Config):
    """What is done to a text before it is compared."""

    lowercase: bool = _norm(True, "Compare in lower case.")
    norm_whitespace: bool = _norm(True, "Treat any run of whitespace as one space.")
    remove_punctuation: bool = _norm(True, "Treat punctuation as a space.")
    norm_unicode_diacritics: bool = _norm(True, "Ignore accents and other marks.")
    norm_numbers: bool = _norm(True, "Treat every number as 0.")
    norm_weekdays: bool = _norm(False, "Treat all English weekdays as one word.")
    norm_monthnames: bool = _norm(False, "Treat all English months as one word.")


@dataclass(frozen=True)
class MinhashConfig(Config):
    """datatrove's MinhashConfig, with the same fields and defaults."""

    n_grams: int = _key(5, "Words in a shingle.", least=1)
    num_buckets: int = _key(14, "Buckets. More find less similar documents.", least=1)
    hashes_per_bucket: int = _key(8, "Hashes in a bucket. More ask for closer copies.", least=1)
    seed: int = _key(1, "Seed of the signature's hash functions.", least=0, most=2**32 - 1)
    norm_config: TextNormConfig = TextNormConfig()
    hash_config: HashConfig = HashConfig()

    def __post_init__(self) -> None:
        super().__post_init__()
        if (hashes := self.num_buckets * self.hashes_per_bucket) > MAX_HASHES:
            raise OptionError(
                f"num_buckets times hashes_per_bucket must be at most {MAX_HASHES:,}, "
                f"not {hashes:,}."
            )


@dataclass(frozen=True)
class SentDedupConfig(Config):
    """datatrove's SentDedupConfig, with the same fields and defaults."""

    n_sentences: int = _key(3, "Sentences in a window.", least=1, common=True)
    split_sentences: bool = _key(True, "Split into sentences, rather than lines.")
    only_dedup_in_index: bool = option(True, "Steers the drop-in steps for datatrove alone.")
    min_doc_words: int = option(50, "Drop an edited document with fewer words.")
    min_num_sentences: int = option(3, "Drop an edited document with fewer sentences.")
    min_words_to_remove_span: int = option(
        0, "Keep the first sentence of a removed run if it has fewer words."
    )
    norm_config: TextNormConfig = TextNormConfig()
    hash_config: HashConfig = HashConfig()


@dataclass(frozen=True)
class LineDedupConfig(Config):
    """The options of Data-Juicer's DocumentLineDeduplicator, with the same defaults."""

    frequency_threshold: int = option(
        6, "Remove lines found in more documents.", least=0, common=True
    )
    lowercase: bool = _key(False, "Compare in lower case.")
    ignore_special_character: bool = _key(False, "Ignore whitespace, digits and punctuation.")
    min_line_length: int = _key(2, "Spare lines with fewer characters.", least=0)
    skip_brackets: bool = _key(True, "Spare lines made only of {}[]();.")
    skip_markdown_headers: bool = _key(True, "Spare lines that start with #.")
    skip_latex_env: bool = _key(True, r"Spare lines that start with \begin{ or \end{.")
    skip_html_tags: bool = _key(True, "Spare lines that are one HTML tag.")
    drop_empty: bool = option(False, "Drop the documents that are left empty.")
