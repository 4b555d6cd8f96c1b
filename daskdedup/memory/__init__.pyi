# Written by scripts/write_stubs.py.

from typing import Any

from daskdedup.memory.exact import ExactDedup as _ExactDedup
from daskdedup.memory.lines import FrequentLine, LineDedupResult
from daskdedup.memory.lines import LineDedup as _LineDedup
from daskdedup.memory.minhash import MinHashDedup as _MinHashDedup
from daskdedup.memory.sentences import SentenceDedup as _SentenceDedup
from daskdedup.memory.sentences import SentenceDedupResult
from daskdedup.text.languages.table import Language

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

class ExactDedup(_ExactDedup):
    """Decides as datatrove does: keeps the first copy of each text, across any batches.

    It holds 16 bytes for each distinct text."""
    def __init__(self, *, normalize: Any = False) -> None:
        r"""Parameters
        ----------
        normalize
            Compare normalised text. Any option of the normalisation implies it, and in Python it
            may be a TextNormConfig.
        """

class LineDedup(_LineDedup):
    """Decides as Data-Juicer does: cuts the lines that many documents share.

    Pass every batch to `add`, and then each again to `filter`. It holds 32 bytes for each line that
    it compares."""
    def __init__(
        self,
        config: Any = None,
        *,
        threads: int | None = None,
        frequency_threshold: int = 6,
        lowercase: bool = False,
        ignore_special_character: bool = False,
        min_line_length: int = 2,
        skip_brackets: bool = True,
        skip_markdown_headers: bool = True,
        skip_latex_env: bool = True,
        skip_html_tags: bool = True,
        drop_empty: bool = False,
    ) -> None:
        r"""Parameters
        ----------
        config
            Several options at once: a dict, our config class or datatrove's.
        threads
            The threads to use. None stands for every core.
        frequency_threshold
            Remove lines found in more documents.
        lowercase
            Compare in lower case.
        ignore_special_character
            Ignore whitespace, digits and punctuation.
        min_line_length
            Spare lines with fewer characters.
        skip_brackets
            Spare lines made only of {}[]();.
        skip_markdown_headers
            Spare lines that start with #.
        skip_latex_env
            Spare lines that start with \begin{ or \end{.
        skip_html_tags
            Spare lines that are one HTML tag.
        drop_empty
            Drop the documents that are left empty.
        """

class MinHashDedup(_MinHashDedup):
    """Decides as datatrove does: finds near-duplicates among all the documents added.

    It holds only their signatures. A later batch can change which document of a cluster is kept."""
    def __init__(
        self,
        config: Any = None,
        *,
        threads: int | None = None,
        language: Any = "eng",
        python_tokenizer: bool = False,
        threshold: float | None = None,
        n_grams: int = 5,
        num_buckets: int = 14,
        hashes_per_bucket: int = 8,
        seed: int = 1,
        lowercase: bool = True,
        norm_whitespace: bool = True,
        remove_punctuation: bool = True,
        norm_unicode_diacritics: bool = True,
        norm_numbers: bool = True,
        norm_weekdays: bool = False,
        norm_monthnames: bool = False,
        precision: int = 64,
        hash_fc: str = "xxhash",
    ) -> None:
        r"""Parameters
        ----------
        config
            Several options at once: a dict, our config class or datatrove's.
        threads
            The threads to use. None stands for every core.
        language
            The text's language, as a code such as de, pt-BR or cmn_Hani. `daskdedup languages`
            lists them. In Python it may be a tokenizer object too.
        python_tokenizer
            Use datatrove's own tokenizer, as rare languages need.
        threshold
            Choose the buckets and hashes for this similarity.
        n_grams
            Words in a shingle.
        num_buckets
            Buckets. More find less similar documents.
        hashes_per_bucket
            Hashes in a bucket. More ask for closer copies.
        seed
            Seed of the signature's hash functions.
        lowercase
            Compare in lower case.
        norm_whitespace
            Treat any run of whitespace as one space.
        remove_punctuation
            Treat punctuation as a space.
        norm_unicode_diacritics
            Ignore accents and other marks.
        norm_numbers
            Treat every number as 0.
        norm_weekdays
            Treat all English weekdays as one word.
        norm_monthnames
            Treat all English months as one word.
        precision : {32, 64}
            Bits in one of datatrove's hashes.
        hash_fc : {'xxhash', 'sha1'}
            datatrove's hash function.
        """

class SentenceDedup(_SentenceDedup):
    """Decides as datatrove does: cuts every window, or run of `n_sentences`, seen before.

    Pass every batch to `add`, and then each again to `filter`. It holds 16 bytes for each window."""
    def __init__(
        self,
        config: Any = None,
        *,
        language: Any = "eng",
        python_tokenizer: bool = False,
        threads: int | None = None,
        n_sentences: int = 3,
        split_sentences: bool = True,
        only_dedup_in_index: bool = True,
        min_doc_words: int = 50,
        min_num_sentences: int = 3,
        min_words_to_remove_span: int = 0,
        lowercase: bool = True,
        norm_whitespace: bool = True,
        remove_punctuation: bool = True,
        norm_unicode_diacritics: bool = True,
        norm_numbers: bool = True,
        norm_weekdays: bool = False,
        norm_monthnames: bool = False,
        precision: int = 64,
        hash_fc: str = "xxhash",
    ) -> None:
        r"""Parameters
        ----------
        config
            Several options at once: a dict, our config class or datatrove's.
        language
            The text's language, as a code such as de, pt-BR or cmn_Hani. `daskdedup languages`
            lists them. In Python it may be a tokenizer object too.
        python_tokenizer
            Use datatrove's own tokenizer, as rare languages need.
        threads
            The threads to use. None stands for every core.
        n_sentences
            Sentences in a window.
        split_sentences
            Split into sentences, rather than lines.
        only_dedup_in_index
            Steers the drop-in steps for datatrove alone.
        min_doc_words
            Drop an edited document with fewer words.
        min_num_sentences
            Drop an edited document with fewer sentences.
        min_words_to_remove_span
            Keep the first sentence of a removed run if it has fewer words.
        lowercase
            Compare in lower case.
        norm_whitespace
            Treat any run of whitespace as one space.
        remove_punctuation
            Treat punctuation as a space.
        norm_unicode_diacritics
            Ignore accents and other marks.
        norm_numbers
            Treat every number as 0.
        norm_weekdays
            Treat all English weekdays as one word.
        norm_monthnames
            Treat all English months as one word.
        precision : {32, 64}
            Bits in one of datatrove's hashes.
        hash_fc : {'xxhash', 'sha1'}
            datatrove's hash function.
        """

def exact_dedup(texts: Any, *, normalize: Any = False, threads: int | None = None) -> Any:
    r"""Decide as datatrove does: return a keep mask that is True for each text's first copy.

    `normalize` is False, True or a TextNormConfig. Unless it is False, texts are compared after
    `simplify_text`.

    Parameters
    ----------
    texts
        A str, a list or tuple of str, an Arrow column, a pandas Series, a NumPy array or a
        column of a Dataset.
    normalize
        Compare normalised text. Any option of the normalisation implies it, and in Python it
        may be a TextNormConfig.
    threads
        The threads to use. None stands for every core.
    """

def languages() -> dict[str, Language]:
    r"""Every language code that datatrove 0.10.1 knows, with its tokenizer, sorted by code."""

def line_dedup(
    texts: Any,
    config: Any = None,
    *,
    threads: int | None = None,
    frequency_threshold: int = 6,
    lowercase: bool = False,
    ignore_special_character: bool = False,
    min_line_length: int = 2,
    skip_brackets: bool = True,
    skip_markdown_headers: bool = True,
    skip_latex_env: bool = True,
    skip_html_tags: bool = True,
    drop_empty: bool = False,
) -> LineDedupResult:
    r"""Decide as Data-Juicer does: cut the lines that many of `texts` share.

    Parameters
    ----------
    texts
        A str, a list or tuple of str, an Arrow column, a pandas Series, a NumPy array or a
        column of a Dataset.
    config
        Several options at once: a dict, our config class or datatrove's.
    threads
        The threads to use. None stands for every core.
    frequency_threshold
        Remove lines found in more documents.
    lowercase
        Compare in lower case.
    ignore_special_character
        Ignore whitespace, digits and punctuation.
    min_line_length
        Spare lines with fewer characters.
    skip_brackets
        Spare lines made only of {}[]();.
    skip_markdown_headers
        Spare lines that start with #.
    skip_latex_env
        Spare lines that start with \begin{ or \end{.
    skip_html_tags
        Spare lines that are one HTML tag.
    drop_empty
        Drop the documents that are left empty.
    """

def line_hashes(
    texts: Any,
    config: Any = None,
    *,
    threads: int | None = None,
    frequency_threshold: int = 6,
    lowercase: bool = False,
    ignore_special_character: bool = False,
    min_line_length: int = 2,
    skip_brackets: bool = True,
    skip_markdown_headers: bool = True,
    skip_latex_env: bool = True,
    skip_html_tags: bool = True,
    drop_empty: bool = False,
) -> Any:
    r"""The MD5 of each line as it is compared, as Data-Juicer's `compute_hash` gives it.

    A line that the options exempt gets "". A str gives one list, and anything else a list of them,
    with None for a null.

    Parameters
    ----------
    texts
        A str, a list or tuple of str, an Arrow column, a pandas Series, a NumPy array or a
        column of a Dataset.
    config
        Several options at once: a dict, our config class or datatrove's.
    threads
        The threads to use. None stands for every core.
    frequency_threshold
        Remove lines found in more documents.
    lowercase
        Compare in lower case.
    ignore_special_character
        Ignore whitespace, digits and punctuation.
    min_line_length
        Spare lines with fewer characters.
    skip_brackets
        Spare lines made only of {}[]();.
    skip_markdown_headers
        Spare lines that start with #.
    skip_latex_env
        Spare lines that start with \begin{ or \end{.
    skip_html_tags
        Spare lines that are one HTML tag.
    drop_empty
        Drop the documents that are left empty.
    """

def minhash_dedup(
    texts: Any,
    config: Any = None,
    *,
    threads: int | None = None,
    language: Any = "eng",
    python_tokenizer: bool = False,
    threshold: float | None = None,
    n_grams: int = 5,
    num_buckets: int = 14,
    hashes_per_bucket: int = 8,
    seed: int = 1,
    lowercase: bool = True,
    norm_whitespace: bool = True,
    remove_punctuation: bool = True,
    norm_unicode_diacritics: bool = True,
    norm_numbers: bool = True,
    norm_weekdays: bool = False,
    norm_monthnames: bool = False,
    precision: int = 64,
    hash_fc: str = "xxhash",
) -> Any:
    r"""Decide as datatrove does: return a keep mask that is False for what its MinHash removes.

    That rule checks no match. `daskdedup.minhash` does, and takes the same texts.

    Parameters
    ----------
    texts
        A str, a list or tuple of str, an Arrow column, a pandas Series, a NumPy array or a
        column of a Dataset.
    config
        Several options at once: a dict, our config class or datatrove's.
    threads
        The threads to use. None stands for every core.
    language
        The text's language, as a code such as de, pt-BR or cmn_Hani. `daskdedup languages`
        lists them. In Python it may be a tokenizer object too.
    python_tokenizer
        Use datatrove's own tokenizer, as rare languages need.
    threshold
        Choose the buckets and hashes for this similarity.
    n_grams
        Words in a shingle.
    num_buckets
        Buckets. More find less similar documents.
    hashes_per_bucket
        Hashes in a bucket. More ask for closer copies.
    seed
        Seed of the signature's hash functions.
    lowercase
        Compare in lower case.
    norm_whitespace
        Treat any run of whitespace as one space.
    remove_punctuation
        Treat punctuation as a space.
    norm_unicode_diacritics
        Ignore accents and other marks.
    norm_numbers
        Treat every number as 0.
    norm_weekdays
        Treat all English weekdays as one word.
    norm_monthnames
        Treat all English months as one word.
    precision : {32, 64}
        Bits in one of datatrove's hashes.
    hash_fc : {'xxhash', 'sha1'}
        datatrove's hash function.
    """

def minhash_signatures(
    texts: Any,
    config: Any = None,
    *,
    threads: int | None = None,
    language: Any = "eng",
    python_tokenizer: bool = False,
    threshold: float | None = None,
    n_grams: int = 5,
    num_buckets: int = 14,
    hashes_per_bucket: int = 8,
    seed: int = 1,
    lowercase: bool = True,
    norm_whitespace: bool = True,
    remove_punctuation: bool = True,
    norm_unicode_diacritics: bool = True,
    norm_numbers: bool = True,
    norm_weekdays: bool = False,
    norm_monthnames: bool = False,
    precision: int = 64,
    hash_fc: str = "xxhash",
) -> Any:
    r"""datatrove's signature of each text, bucket after bucket, or None where it has none.

    A str gives one signature, and anything else a list of them.

    Parameters
    ----------
    texts
        A str, a list or tuple of str, an Arrow column, a pandas Series, a NumPy array or a
        column of a Dataset.
    config
        Several options at once: a dict, our config class or datatrove's.
    threads
        The threads to use. None stands for every core.
    language
        The text's language, as a code such as de, pt-BR or cmn_Hani. `daskdedup languages`
        lists them. In Python it may be a tokenizer object too.
    python_tokenizer
        Use datatrove's own tokenizer, as rare languages need.
    threshold
        Choose the buckets and hashes for this similarity.
    n_grams
        Words in a shingle.
    num_buckets
        Buckets. More find less similar documents.
    hashes_per_bucket
        Hashes in a bucket. More ask for closer copies.
    seed
        Seed of the signature's hash functions.
    lowercase
        Compare in lower case.
    norm_whitespace
        Treat any run of whitespace as one space.
    remove_punctuation
        Treat punctuation as a space.
    norm_unicode_diacritics
        Ignore accents and other marks.
    norm_numbers
        Treat every number as 0.
    norm_weekdays
        Treat all English weekdays as one word.
    norm_monthnames
        Treat all English months as one word.
    precision : {32, 64}
        Bits in one of datatrove's hashes.
    hash_fc : {'xxhash', 'sha1'}
        datatrove's hash function.
    """

def sentence_dedup(
    texts: Any,
    config: Any = None,
    *,
    language: Any = "eng",
    python_tokenizer: bool = False,
    threads: int | None = None,
    n_sentences: int = 3,
    split_sentences: bool = True,
    only_dedup_in_index: bool = True,
    min_doc_words: int = 50,
    min_num_sentences: int = 3,
    min_words_to_remove_span: int = 0,
    lowercase: bool = True,
    norm_whitespace: bool = True,
    remove_punctuation: bool = True,
    norm_unicode_diacritics: bool = True,
    norm_numbers: bool = True,
    norm_weekdays: bool = False,
    norm_monthnames: bool = False,
    precision: int = 64,
    hash_fc: str = "xxhash",
) -> SentenceDedupResult:
    r"""Decide as datatrove does: return the texts and the keep mask that its stages give.

    Parameters
    ----------
    texts
        A str, a list or tuple of str, an Arrow column, a pandas Series, a NumPy array or a
        column of a Dataset.
    config
        Several options at once: a dict, our config class or datatrove's.
    language
        The text's language, as a code such as de, pt-BR or cmn_Hani. `daskdedup languages`
        lists them. In Python it may be a tokenizer object too.
    python_tokenizer
        Use datatrove's own tokenizer, as rare languages need.
    threads
        The threads to use. None stands for every core.
    n_sentences
        Sentences in a window.
    split_sentences
        Split into sentences, rather than lines.
    only_dedup_in_index
        Steers the drop-in steps for datatrove alone.
    min_doc_words
        Drop an edited document with fewer words.
    min_num_sentences
        Drop an edited document with fewer sentences.
    min_words_to_remove_span
        Keep the first sentence of a removed run if it has fewer words.
    lowercase
        Compare in lower case.
    norm_whitespace
        Treat any run of whitespace as one space.
    remove_punctuation
        Treat punctuation as a space.
    norm_unicode_diacritics
        Ignore accents and other marks.
    norm_numbers
        Treat every number as 0.
    norm_weekdays
        Treat all English weekdays as one word.
    norm_monthnames
        Treat all English months as one word.
    precision : {32, 64}
        Bits in one of datatrove's hashes.
    hash_fc : {'xxhash', 'sha1'}
        datatrove's hash function.
    """

def simplify_text(texts: Any, config: Any = None, *, threads: int | None = None) -> Any:
    r"""Normalise each text as datatrove's `simplify_text` does, with the TextNormConfig `config`.

    Parameters
    ----------
    texts
        A str, a list or tuple of str, an Arrow column, a pandas Series, a NumPy array or a
        column of a Dataset.
    config
        Several options at once: a dict, our config class or datatrove's.
    threads
        The threads to use. None stands for every core.
    """
