# Written by scripts/write_stubs.py.

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

from dask.dataframe import DataFrame

from daskdedup.config import TextNormConfig
from daskdedup.dataframe.job import Job as _Job

__all__ = [
    "Job",
    "compare",
    "decontaminate",
    "exact",
    "lines",
    "minhash",
    "read",
    "read_jsonl",
    "read_parquet",
    "read_recipe",
    "semantic",
    "sentences",
    "substrings",
    "url",
    "write",
    "write_index",
]

class Job(_Job):
    """A job that reads `inputs`, applies `steps` in order, and writes what its options name."""
    def __init__(
        self,
        inputs: Any,
        steps: Sequence[str | Mapping[str, Any]] = (),
        *,
        encoding: str = "utf-8",
        separator: str | None = None,
        quotes: bool | None = None,
        header_line: int | None = None,
        field: str | None = None,
        input_format: str | None = None,
        rename: Mapping[str, str] | None = None,
        removed: str | PathLike[str] | None = None,
        rejected: str | PathLike[str] | None = None,
        explain: bool = False,
        report: str | PathLike[str] | None = None,
        summary: str | PathLike[str] | None = None,
        leaked_items: str | PathLike[str] | None = None,
        save_index: str | PathLike[str] | None = None,
        count_column: str | None = None,
        breakdown: Any = (),
        format: str | None = None,
        compression: str | None = None,
        shard_size: str | int | None = None,
        overwrite: bool = False,
        dry_run: bool = False,
        select: Any = (),
        output: str | PathLike[str] | None = None,
        column: str | tuple[str, ...] = "text",
        roles: Any = (),
        ignore_field: Any = (),
        parts: bool = True,
        id_column: str | None = None,
        group_by: str | None = None,
        language_column: str | None = None,
        mark: bool = False,
        expect_overlap: bool = False,
        index: Any = (),
        index_only: bool = False,
        trust_index: bool = False,
        language: Any = None,
        python_tokenizer: bool = False,
        ambiguous_codes: str = "usual",
        work_dir: str | PathLike[str] | None = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        r"""Check everything that can be checked without reading the text.

        `inputs` is files, folders, globs and URLs, or a frame of any kind. Each of `steps` is a
        method's name, or a dict with `method` and its options. Options such as `column`, given
        here, hold for each step that does not set them.

        Parameters
        ----------
        encoding
            The encoding of CSV and text files, such as cp1252 or utf-16.
        separator
            What stands between the cells of CSV. By default a comma, a semicolon, a tab or a bar,
            whichever makes a table of the file.
        quotes
            Whether quotation marks in CSV enclose cells, or are mere text. By default they enclose
            cells, but a file whose rows could be read either way is an error.
        header_line
            The line of a CSV file that names its columns. By default the first below any title.
            With 0 there is none, and the columns are 0, 1 and so on.
        field
            The field that holds the records, in a JSON file that is one object. It may be a dotted
            path.
        input_format : {'parquet', 'jsonl', 'json', 'arrow', 'csv', 'wet', 'text', 'lines'}
            The files' format, where their names do not tell it. With text, each file is a document,
            and with lines each line.
        rename
            Give a column another name, in the files that have it.
        removed
            Write the removed rows to this folder, as they were read.
        rejected
            Write the records and files that cannot be read to this folder, with the reasons, and go
            on. Without it they are errors.
        explain
            Give the removed rows the columns dedup_step, dedup_match and dedup_similarity.
        report
            Write a page that shows what was removed.
        summary
            Save the run's counts as JSON.
        leaked_items
            List each benchmark item that decontaminate found, in the format that the suffix gives.
        save_index
            Store the keys of each step, for the index of later runs.
        count_column
            Give each kept row this column, with the number of input rows that it stands for. If the
            input has the column, its values are the weights.
        breakdown
            Count what each step removes for each value of this column, or with host:COLUMN for each
            host of its URLs.
        format : {'parquet', 'jsonl', 'json', 'arrow', 'csv', 'wet', 'text', 'lines'}
            Convert the output. By default each file keeps its format.
        compression : {'none', 'gzip', 'zstd', 'xz', 'bzip2', 'snappy', 'brotli', 'lz4'}
            The output's codec. By default it follows the input's.
        shard_size
            Write even shards in place of the input's files, each with at most this many rows, or
            with this much uncompressed data, such as 500MB.
        overwrite
            Replace an earlier output, once the new one is complete.
        dry_run
            Only count what would go. Write no rows and no index, but any other file that is named.
        select
            The columns to read and write, under their new names.
        output
            The folder for the rows that stay.
        column
            The text column, or a dotted path to it. A method that removes whole rows takes several,
            each with a string, a list of strings or a list of chat messages. For exact and minhash
            they may be of any type.
        roles
            The roles that count in a chat. By default exact and decontaminate take all, and minhash
            and semantic all but system.
        ignore_field
            A field of chat messages that does not count, as ids, times and weights never do.
        parts
            Two rows match only if each column does, and each side of a chat. If not, minhash takes
            a row for one text, and exact tells a null from an empty string.
        id_column
            The column by which a row's match is named.
        group_by
            Compare only within each value of this column.
        language_column
            The column that has each row's own language code.
        mark
            Keep every row and text, and add columns that say what would go.
        expect_overlap
            Go on although another corpus or an index matches over 90% of the documents.
        index
            Also remove what an index holds. It may be a folder of indexes or a glob, and may
            repeat.
        index_only
            Remove only what an index holds.
        trust_index
            Accept an index of datatrove's, whose settings are unknown.
        language
            The text's language, as a code such as de, pt-BR or cmn_Hani. `daskdedup languages`
            lists them. In Python it may be a tokenizer object too.
        python_tokenizer
            Use datatrove's own tokenizer, as rare languages need.
        ambiguous_codes : {'usual', 'refuse', 'datatrove'}
            Whether codes such as zh, ar and hi mean their usual script, are refused, or get the
            script that datatrove gives them.
        work_dir
            Keep the keys in this folder, to reuse them.
        storage_options
            For fsspec, such as credentials or anon=true. On the command line, repeat it. A value
            may be JSON.
        """

def compare(
    a: Any,
    b: Any,
    config: Any = None,
    *,
    column: str | tuple[str, ...] = "text",
    roles: Any = (),
    ignore_field: Any = (),
    parts: bool = True,
    preset: str | None = None,
    threshold: float | None = 0.7,
    verify: bool = True,
    words: str = "spaces",
    signature: str = "fast",
    ignore_opening_comment: bool = False,
    n_grams: int = 5,
    num_buckets: int = 25,
    hashes_per_bucket: int = 5,
    seed: int = 1,
    lowercase: bool = True,
    norm_whitespace: bool = True,
    remove_punctuation: bool = True,
    norm_unicode_diacritics: bool = False,
    norm_numbers: bool = False,
    norm_weekdays: bool = False,
    norm_monthnames: bool = False,
    precision: int = 64,
    hash_fc: str = "xxhash",
    norm_rules: str = "unicode",
    language: Any = None,
    python_tokenizer: bool = False,
    ambiguous_codes: str = "usual",
) -> float:
    r"""The similarity of two documents, from 0 to 1, as `minhash` measures it with these options.

    Each of `a` and `b` is a text, a chat, or a row as a dict. `config` may give several options,
    as in `minhash`.

    Parameters
    ----------
    column
        The text column, or a dotted path to it. A method that removes whole rows takes several,
        each with a string, a list of strings or a list of chat messages. For exact and minhash
        they may be of any type.
    roles
        The roles that count in a chat. By default exact and decontaminate take all, and minhash
        and semantic all but system.
    ignore_field
        A field of chat messages that does not count, as ids, times and weights never do.
    parts
        Two rows match only if each column does, and each side of a chat. If not, minhash takes
        a row for one text, and exact tells a null from an empty string.
    preset : {'datatrove', 'code'}
        datatrove: its decisions, bit for bit. code: for source files. Other options override
        it.
    threshold
        The least Jaccard similarity for a removal. It chooses the buckets and their hashes. If
        only those are given, it is their midpoint.
    verify
        Check the true similarity of each match. If not, matches chain, as in datatrove.
    words : {'spaces', 'symbols', 'language'}
        Where words end: at spaces, with short clusters for scripts without any; also around
        symbols; or by a language's tokenizer, which naming a language implies.
    signature : {'fast', 'datatrove'}
        Ours, or datatrove's, which naming hash_fc or precision implies.
    ignore_opening_comment
        Leave out the comments that open a source file, such as its licence.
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
    norm_rules : {'unicode', 'datatrove'}
        unicode applies NFKC, and keeps marks and mathematical signs. datatrove drops them.
    language
        The text's language, as a code such as de, pt-BR or cmn_Hani. `daskdedup languages`
        lists them. In Python it may be a tokenizer object too.
    python_tokenizer
        Use datatrove's own tokenizer, as rare languages need.
    ambiguous_codes : {'usual', 'refuse', 'datatrove'}
        Whether codes such as zh, ar and hi mean their usual script, are refused, or get the
        script that datatrove gives them.
    """

def decontaminate(
    frame: Any,
    config: Any = None,
    *,
    progress: Callable[[str, float], None] | bool | None = None,
    column: str | tuple[str, ...] = "text",
    roles: Any = (),
    ignore_field: Any = (),
    id_column: str | None = None,
    mark: bool = False,
    benchmarks: Mapping[str, Any] | None = None,
    preset: str | None = None,
    min_overlap: float = 0.7,
    n_grams: int = 5,
    count_boilerplate: bool = False,
    find_query_ngrams: bool = True,
    rephrased: bool = False,
    model: str = "Xenova/all-MiniLM-L6-v2",
    lowercase: bool = True,
    norm_whitespace: bool = True,
    remove_punctuation: bool = True,
    norm_unicode_diacritics: bool = False,
    norm_numbers: bool = False,
    norm_weekdays: bool = False,
    norm_monthnames: bool = False,
    norm_rules: str = "unicode",
    language: Any = None,
    python_tokenizer: bool = False,
    ambiguous_codes: str = "usual",
    work_dir: str | PathLike[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Any:
    r"""Remove documents that hold an item of a benchmark.

    A document goes if it has an item's question, or 30 words of its other columns. A question of up
    to 12 words must appear whole. `mark` adds `decontaminate_keep`, `decontaminate_benchmark`,
    `decontaminate_item` and `decontaminate_overlap`, and with `rephrased` also
    `decontaminate_rephrased`.

    Returns the surviving rows of `frame`. A Dask DataFrame gives another, and nothing is computed
    yet. A pandas or Polars DataFrame, an Arrow table, a Hugging Face Dataset or a list gives its
    own type at once, with a bar if `progress` is True. `config` may give several options: as a
    dict, as our config class or as datatrove's.

    Parameters
    ----------
    column
        The text column, or a dotted path to it. A method that removes whole rows takes several,
        each with a string, a list of strings or a list of chat messages. For exact and minhash
        they may be of any type.
    roles
        The roles that count in a chat. By default exact and decontaminate take all, and minhash
        and semantic all but system.
    ignore_field
        A field of chat messages that does not count, as ids, times and weights never do.
    id_column
        The column by which a row's match is named.
    mark
        Keep every row and text, and add columns that say what would go.
    benchmarks
        A benchmark's files, and the column of its items, or several with commas and the
        question first. Repeat it for each. In Python: {name: (path or frame, column)}, {name:
        list of strings}, or {name: dict} with path, column and its own options for reading.
    preset : {'datatrove'}
        datatrove: its n-gram filter, with a question's column and then an answer's. Other
        options override it.
    min_overlap
        The share of a question's or another part's words that a document must have. With 0, an
        item's columns are one text, and one run of it is enough.
    n_grams
        Words or other tokens in a run.
    count_boilerplate
        Let a run that three or more texts share count, for the first two of them.
    find_query_ngrams
        Use all of an item's columns. If not, they are one text, and only its runs that reach
        the last column count.
    rephrased
        Also remove short texts and chat turns that reword a question. It needs the extra
        `semantic`, and is far slower.
    model
        The ONNX model for rephrased: its name on the Hugging Face Hub, or its folder.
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
    norm_rules : {'unicode', 'datatrove'}
        unicode applies NFKC, and keeps marks and mathematical signs. datatrove drops them.
    language
        The text's language, as a code such as de, pt-BR or cmn_Hani. `daskdedup languages`
        lists them. In Python it may be a tokenizer object too.
    python_tokenizer
        Use datatrove's own tokenizer, as rare languages need.
    ambiguous_codes : {'usual', 'refuse', 'datatrove'}
        Whether codes such as zh, ar and hi mean their usual script, are refused, or get the
        script that datatrove gives them.
    work_dir
        Keep the keys in this folder, to reuse them.
    storage_options
        For fsspec, such as credentials or anon=true. On the command line, repeat it. A value
        may be JSON.
    """

def exact(
    frame: Any,
    config: Any = None,
    *,
    progress: Callable[[str, float], None] | bool | None = None,
    column: str | tuple[str, ...] = "text",
    roles: Any = (),
    ignore_field: Any = (),
    parts: bool = True,
    id_column: str | None = None,
    group_by: str | None = None,
    mark: bool = False,
    keep: str | None = None,
    against: Any = None,
    against_column: str | tuple[str, ...] | None = None,
    against_only: bool = False,
    expect_overlap: bool = False,
    index: Any = (),
    index_only: bool = False,
    trust_index: bool = False,
    preset: str | None = None,
    match_empty: bool = False,
    normalize: bool | TextNormConfig | Mapping[str, Any] = False,
    lowercase: bool = True,
    norm_whitespace: bool = True,
    remove_punctuation: bool = True,
    norm_unicode_diacritics: bool = False,
    norm_numbers: bool = False,
    norm_weekdays: bool = False,
    norm_monthnames: bool = False,
    norm_rules: str = "unicode",
    work_dir: str | PathLike[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Any:
    r"""Remove identical documents.

    The first copy stays. `mark` adds `exact_keep`, `exact_cluster_id` and `exact_cluster_size`.

    Returns the surviving rows of `frame`. A Dask DataFrame gives another, and nothing is computed
    yet. A pandas or Polars DataFrame, an Arrow table, a Hugging Face Dataset or a list gives its
    own type at once, with a bar if `progress` is True. `config` may give several options: as a
    dict, as our config class or as datatrove's.

    Parameters
    ----------
    column
        The text column, or a dotted path to it. A method that removes whole rows takes several,
        each with a string, a list of strings or a list of chat messages. For exact and minhash
        they may be of any type.
    roles
        The roles that count in a chat. By default exact and decontaminate take all, and minhash
        and semantic all but system.
    ignore_field
        A field of chat messages that does not count, as ids, times and weights never do.
    parts
        Two rows match only if each column does, and each side of a chat. If not, minhash takes
        a row for one text, and exact tells a null from an empty string.
    id_column
        The column by which a row's match is named.
    group_by
        Compare only within each value of this column.
    mark
        Keep every row and text, and add columns that say what would go.
    keep
        Which copy stays: first, longest, max:COLUMN or min:COLUMN.
    against
        Also remove what matches this corpus, which is never changed or written. Repeat it for
        each path. In Python it may be a list of paths, a frame, or a dict with path and its own
        options for reading.
    against_column
        That corpus's text column, if it has another name.
    against_only
        Remove only what matches that corpus.
    expect_overlap
        Go on although another corpus or an index matches over 90% of the documents.
    index
        Also remove what an index holds. It may be a folder of indexes or a glob, and may
        repeat.
    index_only
        Remove only what an index holds.
    trust_index
        Accept an index of datatrove's, whose settings are unknown.
    preset : {'datatrove'}
        datatrove: empty texts match, and normalize makes all numbers alike. Other options
        override it.
    match_empty
        Let empty texts match one another, unlike nulls.
    normalize
        Compare normalised text. Any option of the normalisation implies it, and in Python it
        may be a TextNormConfig.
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
    norm_rules : {'unicode', 'datatrove'}
        unicode applies NFKC, and keeps marks and mathematical signs. datatrove drops them.
    work_dir
        Keep the keys in this folder, to reuse them.
    storage_options
        For fsspec, such as credentials or anon=true. On the command line, repeat it. A value
        may be JSON.
    """

def lines(
    frame: Any,
    config: Any = None,
    *,
    progress: Callable[[str, float], None] | bool | None = None,
    column: str | tuple[str, ...] = "text",
    id_column: str | None = None,
    group_by: str | None = None,
    mark: bool = False,
    preset: str | None = None,
    spare_first: bool = True,
    spare_sentences: bool = True,
    frequency_threshold: int = 6,
    lowercase: bool = False,
    ignore_special_character: bool = False,
    min_line_length: int = 2,
    skip_brackets: bool = True,
    skip_markdown_headers: bool = True,
    skip_latex_env: bool = True,
    skip_html_tags: bool = True,
    drop_empty: bool = True,
    work_dir: str | PathLike[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Any:
    r"""Cut the lines that many documents share.

    The first document that has a line keeps it, and a line that belongs to the text around it is
    spared. A document that loses all its lines is dropped. `mark` adds `lines_text` and
    `lines_removed`, and with `drop_empty` also `lines_keep`.

    Returns the surviving rows of `frame`. A Dask DataFrame gives another, and nothing is computed
    yet. A pandas or Polars DataFrame, an Arrow table, a Hugging Face Dataset or a list gives its
    own type at once, with a bar if `progress` is True. `config` may give several options: as a
    dict, as our config class or as datatrove's.

    Parameters
    ----------
    column
        The text column, or a dotted path to it. A method that removes whole rows takes several,
        each with a string, a list of strings or a list of chat messages. For exact and minhash
        they may be of any type.
    id_column
        The column by which a row's match is named.
    group_by
        Compare only within each value of this column.
    mark
        Keep every row and text, and add columns that say what would go.
    preset : {'data-juicer'}
        data-juicer: its decisions, bit for bit. Other options override it.
    spare_first
        Leave each line in the first document that has it.
    spare_sentences
        Spare a line that belongs to the text around it: to a sentence, a list, a table or code,
        or as a heading.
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
    work_dir
        Keep the keys in this folder, to reuse them.
    storage_options
        For fsspec, such as credentials or anon=true. On the command line, repeat it. A value
        may be JSON.
    """

def minhash(
    frame: Any,
    config: Any = None,
    *,
    progress: Callable[[str, float], None] | bool | None = None,
    column: str | tuple[str, ...] = "text",
    roles: Any = (),
    ignore_field: Any = (),
    parts: bool = True,
    id_column: str | None = None,
    group_by: str | None = None,
    language_column: str | None = None,
    mark: bool = False,
    keep: str | None = None,
    against: Any = None,
    against_column: str | tuple[str, ...] | None = None,
    against_only: bool = False,
    expect_overlap: bool = False,
    index: Any = (),
    index_only: bool = False,
    trust_index: bool = False,
    preset: str | None = None,
    threshold: float | None = 0.7,
    verify: bool = True,
    words: str = "spaces",
    signature: str = "fast",
    ignore_opening_comment: bool = False,
    n_grams: int = 5,
    num_buckets: int = 25,
    hashes_per_bucket: int = 5,
    seed: int = 1,
    lowercase: bool = True,
    norm_whitespace: bool = True,
    remove_punctuation: bool = True,
    norm_unicode_diacritics: bool = False,
    norm_numbers: bool = False,
    norm_weekdays: bool = False,
    norm_monthnames: bool = False,
    precision: int = 64,
    hash_fc: str = "xxhash",
    norm_rules: str = "unicode",
    language: Any = None,
    python_tokenizer: bool = False,
    ambiguous_codes: str = "usual",
    work_dir: str | PathLike[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Any:
    r"""Remove near-duplicate documents.

    A document goes only if one that stays is at least `threshold` similar to it. `mark` adds
    `minhash_keep`, `minhash_cluster_id`, `minhash_cluster_size`, `minhash_similarity` and
    `minhash_component`.

    Returns the surviving rows of `frame`. A Dask DataFrame gives another, and nothing is computed
    yet. A pandas or Polars DataFrame, an Arrow table, a Hugging Face Dataset or a list gives its
    own type at once, with a bar if `progress` is True. `config` may give several options: as a
    dict, as our config class or as datatrove's.

    Parameters
    ----------
    column
        The text column, or a dotted path to it. A method that removes whole rows takes several,
        each with a string, a list of strings or a list of chat messages. For exact and minhash
        they may be of any type.
    roles
        The roles that count in a chat. By default exact and decontaminate take all, and minhash
        and semantic all but system.
    ignore_field
        A field of chat messages that does not count, as ids, times and weights never do.
    parts
        Two rows match only if each column does, and each side of a chat. If not, minhash takes
        a row for one text, and exact tells a null from an empty string.
    id_column
        The column by which a row's match is named.
    group_by
        Compare only within each value of this column.
    language_column
        The column that has each row's own language code.
    mark
        Keep every row and text, and add columns that say what would go.
    keep
        Which copy stays: first, longest, max:COLUMN or min:COLUMN.
    against
        Also remove what matches this corpus, which is never changed or written. Repeat it for
        each path. In Python it may be a list of paths, a frame, or a dict with path and its own
        options for reading.
    against_column
        That corpus's text column, if it has another name.
    against_only
        Remove only what matches that corpus.
    expect_overlap
        Go on although another corpus or an index matches over 90% of the documents.
    index
        Also remove what an index holds. It may be a folder of indexes or a glob, and may
        repeat.
    index_only
        Remove only what an index holds.
    trust_index
        Accept an index of datatrove's, whose settings are unknown.
    preset : {'datatrove', 'code'}
        datatrove: its decisions, bit for bit. code: for source files. Other options override
        it.
    threshold
        The least Jaccard similarity for a removal. It chooses the buckets and their hashes. If
        only those are given, it is their midpoint.
    verify
        Check the true similarity of each match. If not, matches chain, as in datatrove.
    words : {'spaces', 'symbols', 'language'}
        Where words end: at spaces, with short clusters for scripts without any; also around
        symbols; or by a language's tokenizer, which naming a language implies.
    signature : {'fast', 'datatrove'}
        Ours, or datatrove's, which naming hash_fc or precision implies.
    ignore_opening_comment
        Leave out the comments that open a source file, such as its licence.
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
    norm_rules : {'unicode', 'datatrove'}
        unicode applies NFKC, and keeps marks and mathematical signs. datatrove drops them.
    language
        The text's language, as a code such as de, pt-BR or cmn_Hani. `daskdedup languages`
        lists them. In Python it may be a tokenizer object too.
    python_tokenizer
        Use datatrove's own tokenizer, as rare languages need.
    ambiguous_codes : {'usual', 'refuse', 'datatrove'}
        Whether codes such as zh, ar and hi mean their usual script, are refused, or get the
        script that datatrove gives them.
    work_dir
        Keep the keys in this folder, to reuse them.
    storage_options
        For fsspec, such as credentials or anon=true. On the command line, repeat it. A value
        may be JSON.
    """

def read(
    path: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    format: str | None = None,
    columns: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    quotes: bool | None = None,
    header_line: int | None = None,
    field: str | None = None,
) -> DataFrame:
    r"""Read the files, folders, globs or fsspec URLs in `path` as a lazy Dask DataFrame.

    Rows come in the order of the entries of `path`, and within each by the files' paths as plain
    strings. `format` gives the format of files whose names do not tell it, and a file of any other
    format is then an error. With "text", each file is one document. `rename` gives columns other
    names, in the files that have them, and `columns` reads only some, by their new names.
    `storage_options` go to fsspec. The other keywords, such as `encoding` and `separator`, say how
    CSV and text files are read.

    Parameters
    ----------
    encoding
        The encoding of CSV and text files, such as cp1252 or utf-16.
    separator
        What stands between the cells of CSV. By default a comma, a semicolon, a tab or a bar,
        whichever makes a table of the file.
    quotes
        Whether quotation marks in CSV enclose cells, or are mere text. By default they enclose
        cells, but a file whose rows could be read either way is an error.
    header_line
        The line of a CSV file that names its columns. By default the first below any title.
        With 0 there is none, and the columns are 0, 1 and so on.
    field
        The field that holds the records, in a JSON file that is one object. It may be a dotted
        path.
    """

def read_jsonl(
    path: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    columns: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> DataFrame:
    r"""Read the JSON Lines in `path`, plain or compressed, as `read_parquet` reads Parquet.

    The call reads the files once, to find every field and its type. `columns`, `rename` and
    `storage_options` are as in `read`.
    """

def read_parquet(
    path: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    columns: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> DataFrame:
    r"""Read the Parquet files, folders, globs or fsspec URLs in `path`.

    `columns`, `rename` and `storage_options` are as in `read`.
    """

def read_recipe(
    path: str | PathLike[str], *, storage_options: Mapping[str, Any] | None = None
) -> list[dict[str, Any]]:
    r"""The steps of a `Job`, from the `[[steps]]` tables of the TOML file at `path`.

    Each table has a `method` and any of its options. `storage_options` go to fsspec.
    """

def semantic(
    frame: Any,
    config: Any = None,
    *,
    progress: Callable[[str, float], None] | bool | None = None,
    column: str | tuple[str, ...] = "text",
    vector_column: str | None = None,
    roles: Any = (),
    ignore_field: Any = (),
    id_column: str | None = None,
    group_by: str | None = None,
    mark: bool = False,
    keep: str | None = None,
    against: Any = None,
    against_column: str | tuple[str, ...] | None = None,
    against_only: bool = False,
    expect_overlap: bool = False,
    threshold: float = 0.95,
    model: str = "Xenova/all-MiniLM-L6-v2",
    max_shared_words: float = 0.8,
    probes: int = 4,
    work_dir: str | PathLike[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Any:
    r"""Remove paraphrases, by the embeddings of texts or by a column of vectors.

    A row goes only if its cosine with one that stays is at least `threshold`. `mark` adds
    `semantic_keep`, `semantic_cluster_id`, `semantic_cluster_size`, `semantic_similarity` and
    `semantic_component`.

    Returns the surviving rows of `frame`. A Dask DataFrame gives another, and nothing is computed
    yet. A pandas or Polars DataFrame, an Arrow table, a Hugging Face Dataset or a list gives its
    own type at once, with a bar if `progress` is True. `config` may give several options: as a
    dict, as our config class or as datatrove's.

    Parameters
    ----------
    column
        The text column, or a dotted path to it. A method that removes whole rows takes several,
        each with a string, a list of strings or a list of chat messages. For exact and minhash
        they may be of any type.
    vector_column
        A column of vectors, as lists of numbers, to compare in place of the text.
    roles
        The roles that count in a chat. By default exact and decontaminate take all, and minhash
        and semantic all but system.
    ignore_field
        A field of chat messages that does not count, as ids, times and weights never do.
    id_column
        The column by which a row's match is named.
    group_by
        Compare only within each value of this column.
    mark
        Keep every row and text, and add columns that say what would go.
    keep
        Which copy stays: first, longest, max:COLUMN or min:COLUMN.
    against
        Also remove what matches this corpus, which is never changed or written. Repeat it for
        each path. In Python it may be a list of paths, a frame, or a dict with path and its own
        options for reading.
    against_column
        That corpus's text column, if it has another name.
    against_only
        Remove only what matches that corpus.
    expect_overlap
        Go on although another corpus or an index matches over 90% of the documents.
    threshold
        The least cosine for a removal.
    model
        An embedding model in ONNX: its name on the Hugging Face Hub, or its folder.
    max_shared_words
        Different texts match only if they have less than this share of their words in common. 1
        turns off that guard, and the one on the order of words.
    probes
        The cells in which each row looks for matches. More find more, slowly.
    work_dir
        Keep the keys in this folder, to reuse them.
    storage_options
        For fsspec, such as credentials or anon=true. On the command line, repeat it. A value
        may be JSON.
    """

def sentences(
    frame: Any,
    config: Any = None,
    *,
    progress: Callable[[str, float], None] | bool | None = None,
    column: str | tuple[str, ...] = "text",
    id_column: str | None = None,
    group_by: str | None = None,
    language_column: str | None = None,
    mark: bool = False,
    against: Any = None,
    against_column: str | tuple[str, ...] | None = None,
    against_only: bool = False,
    expect_overlap: bool = False,
    index: Any = (),
    index_only: bool = False,
    trust_index: bool = False,
    preset: str | None = None,
    exact_cuts: bool = True,
    drop_empty: bool = False,
    n_sentences: int = 3,
    split_sentences: bool = True,
    only_dedup_in_index: bool = True,
    min_doc_words: int = 50,
    min_num_sentences: int = 3,
    min_words_to_remove_span: int = 0,
    lowercase: bool = True,
    norm_whitespace: bool = True,
    remove_punctuation: bool = True,
    norm_unicode_diacritics: bool = False,
    norm_numbers: bool = False,
    norm_weekdays: bool = False,
    norm_monthnames: bool = False,
    precision: int = 64,
    hash_fc: str = "xxhash",
    norm_rules: str = "unicode",
    language: Any = None,
    python_tokenizer: bool = False,
    ambiguous_codes: str = "usual",
    work_dir: str | PathLike[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Any:
    r"""Cut runs of sentences that were seen before.

    The first copy of each run stays, and a document that is cut down to too little is dropped. No
    cut starts or ends within a table or a fenced block.
    `mark` adds `sentences_keep`, `sentences_text` and `sentences_removed`.

    Returns the surviving rows of `frame`. A Dask DataFrame gives another, and nothing is computed
    yet. A pandas or Polars DataFrame, an Arrow table, a Hugging Face Dataset or a list gives its
    own type at once, with a bar if `progress` is True. `config` may give several options: as a
    dict, as our config class or as datatrove's.

    Parameters
    ----------
    column
        The text column, or a dotted path to it. A method that removes whole rows takes several,
        each with a string, a list of strings or a list of chat messages. For exact and minhash
        they may be of any type.
    id_column
        The column by which a row's match is named.
    group_by
        Compare only within each value of this column.
    language_column
        The column that has each row's own language code.
    mark
        Keep every row and text, and add columns that say what would go.
    against
        Also remove what matches this corpus, which is never changed or written. Repeat it for
        each path. In Python it may be a list of paths, a frame, or a dict with path and its own
        options for reading.
    against_column
        That corpus's text column, if it has another name.
    against_only
        Remove only what matches that corpus.
    expect_overlap
        Go on although another corpus or an index matches over 90% of the documents.
    index
        Also remove what an index holds. It may be a folder of indexes or a glob, and may
        repeat.
    index_only
        Remove only what an index holds.
    trust_index
        Accept an index of datatrove's, whose settings are unknown.
    preset : {'datatrove'}
        datatrove: its decisions as one task, bit for bit. Other options override it.
    exact_cuts
        Cut only sentences that matched, and change nothing else. If not, a cut can shift or
        break a table or a fenced block, and line breaks can change, as in datatrove.
    drop_empty
        Drop the documents whose text is empty to begin with.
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
    norm_rules : {'unicode', 'datatrove'}
        unicode applies NFKC, and keeps marks and mathematical signs. datatrove drops them.
    language
        The text's language, as a code such as de, pt-BR or cmn_Hani. `daskdedup languages`
        lists them. In Python it may be a tokenizer object too.
    python_tokenizer
        Use datatrove's own tokenizer, as rare languages need.
    ambiguous_codes : {'usual', 'refuse', 'datatrove'}
        Whether codes such as zh, ar and hi mean their usual script, are refused, or get the
        script that datatrove gives them.
    work_dir
        Keep the keys in this folder, to reuse them.
    storage_options
        For fsspec, such as credentials or anon=true. On the command line, repeat it. A value
        may be JSON.
    """

def substrings(
    frame: Any,
    config: Any = None,
    *,
    progress: Callable[[str, float], None] | bool | None = None,
    column: str | tuple[str, ...] = "text",
    id_column: str | None = None,
    group_by: str | None = None,
    mark: bool = False,
    against: Any = None,
    against_column: str | tuple[str, ...] | None = None,
    against_only: bool = False,
    expect_overlap: bool = False,
    min_bytes: int = 500,
    all_copies: bool = False,
    whole_words: bool = True,
    whole_sentences: bool = True,
    min_doc_bytes: int = 200,
    work_dir: str | PathLike[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Any:
    r"""Cut long passages that were seen before, byte for byte.

    A byte goes if it lies in `min_bytes` bytes of a text that also occur earlier in the corpus.
    Each cut shrinks to whole sentences, and leaves tables and fenced blocks whole. A document that
    is left with only a scrap is dropped. `mark` adds `substrings_keep`, `substrings_text` and
    `substrings_removed`, which counts bytes.

    Returns the surviving rows of `frame`. A Dask DataFrame gives another, and nothing is computed
    yet. A pandas or Polars DataFrame, an Arrow table, a Hugging Face Dataset or a list gives its
    own type at once, with a bar if `progress` is True. `config` may give several options: as a
    dict, as our config class or as datatrove's.

    Parameters
    ----------
    column
        The text column, or a dotted path to it. A method that removes whole rows takes several,
        each with a string, a list of strings or a list of chat messages. For exact and minhash
        they may be of any type.
    id_column
        The column by which a row's match is named.
    group_by
        Compare only within each value of this column.
    mark
        Keep every row and text, and add columns that say what would go.
    against
        Also remove what matches this corpus, which is never changed or written. Repeat it for
        each path. In Python it may be a list of paths, a frame, or a dict with path and its own
        options for reading.
    against_column
        That corpus's text column, if it has another name.
    against_only
        Remove only what matches that corpus.
    expect_overlap
        Go on although another corpus or an index matches over 90% of the documents.
    min_bytes
        The shortest passage to cut, in bytes of UTF-8.
    all_copies
        Cut the first copy of a passage too.
    whole_words
        Shrink each cut to whitespace. If not, cut the exact ranges, and ignore whole_sentences
        and min_doc_bytes.
    whole_sentences
        Shrink each cut to whole sentences, and keep it out of tables and fenced blocks.
    min_doc_bytes
        Drop a document that the cuts leave with fewer bytes, and under a third of its text.
    work_dir
        Keep the keys in this folder, to reuse them.
    storage_options
        For fsspec, such as credentials or anon=true. On the command line, repeat it. A value
        may be JSON.
    """

def url(
    frame: Any,
    config: Any = None,
    *,
    progress: Callable[[str, float], None] | bool | None = None,
    column: str = "url",
    id_column: str | None = None,
    group_by: str | None = None,
    mark: bool = False,
    keep: str | None = None,
    against: Any = None,
    against_column: str | tuple[str, ...] | None = None,
    against_only: bool = False,
    expect_overlap: bool = False,
    index: Any = (),
    index_only: bool = False,
    trust_index: bool = False,
    work_dir: str | PathLike[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Any:
    r"""Keep one document for each URL, however it is spelled.

    The URLs are in the column `url`, unless `column` names another. A row without one stays.
    `mark` adds `url_keep`, `url_cluster_id` and `url_cluster_size`.

    Returns the surviving rows of `frame`. A Dask DataFrame gives another, and nothing is computed
    yet. A pandas or Polars DataFrame, an Arrow table, a Hugging Face Dataset or a list gives its
    own type at once, with a bar if `progress` is True. `config` may give several options: as a
    dict, as our config class or as datatrove's.

    Parameters
    ----------
    column
        The column of URLs, or a dotted path to it.
    id_column
        The column by which a row's match is named.
    group_by
        Compare only within each value of this column.
    mark
        Keep every row and text, and add columns that say what would go.
    keep
        Which copy stays: first, longest, max:COLUMN or min:COLUMN.
    against
        Also remove what matches this corpus, which is never changed or written. Repeat it for
        each path. In Python it may be a list of paths, a frame, or a dict with path and its own
        options for reading.
    against_column
        That corpus's text column, if it has another name.
    against_only
        Remove only what matches that corpus.
    expect_overlap
        Go on although another corpus or an index matches over 90% of the documents.
    index
        Also remove what an index holds. It may be a folder of indexes or a glob, and may
        repeat.
    index_only
        Remove only what an index holds.
    trust_index
        Accept an index of datatrove's, whose settings are unknown.
    work_dir
        Keep the keys in this folder, to reuse them.
    storage_options
        For fsspec, such as credentials or anon=true. On the command line, repeat it. A value
        may be JSON.
    """

def write(
    frame: Any,
    path: str | PathLike[str] | None = None,
    *,
    storage_options: Mapping[str, Any] | None = None,
    progress: Callable[[str, float], None] | bool | None = None,
    removed: str | PathLike[str] | None = None,
    rejected: str | PathLike[str] | None = None,
    explain: bool = False,
    report: str | PathLike[str] | None = None,
    summary: str | PathLike[str] | None = None,
    leaked_items: str | PathLike[str] | None = None,
    save_index: str | PathLike[str] | None = None,
    count_column: str | None = None,
    breakdown: Any = (),
    format: str | None = None,
    compression: str | None = None,
    shard_size: str | int | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
) -> dict[str, Any]:
    r"""Compute `frame` into the folder `path`, which appears whole or not at all.

    The folder mirrors the input's files if `frame` came from our readers through our methods.
    Without `path`, the job decides and counts, and writes only what the options name. `progress`
    is True for a bar, or a function that gets a stage's name and its finished share. Returns the
    run's counts as a dict.

    Parameters
    ----------
    storage_options
        For fsspec, such as credentials or anon=true. On the command line, repeat it. A value
        may be JSON.
    removed
        Write the removed rows to this folder, as they were read.
    rejected
        Write the records and files that cannot be read to this folder, with the reasons, and go
        on. Without it they are errors.
    explain
        Give the removed rows the columns dedup_step, dedup_match and dedup_similarity.
    report
        Write a page that shows what was removed.
    summary
        Save the run's counts as JSON.
    leaked_items
        List each benchmark item that decontaminate found, in the format that the suffix gives.
    save_index
        Store the keys of each step, for the index of later runs.
    count_column
        Give each kept row this column, with the number of input rows that it stands for. If the
        input has the column, its values are the weights.
    breakdown
        Count what each step removes for each value of this column, or with host:COLUMN for each
        host of its URLs.
    format : {'parquet', 'jsonl', 'json', 'arrow', 'csv', 'wet', 'text', 'lines'}
        Convert the output. By default each file keeps its format.
    compression : {'none', 'gzip', 'zstd', 'xz', 'bzip2', 'snappy', 'brotli', 'lz4'}
        The output's codec. By default it follows the input's.
    shard_size
        Write even shards in place of the input's files, each with at most this many rows, or
        with this much uncompressed data, such as 500MB.
    overwrite
        Replace an earlier output, once the new one is complete.
    dry_run
        Only count what would go. Write no rows and no index, but any other file that is named.
    """

def write_index(
    frame: Any,
    path: str | PathLike[str],
    method: str = "minhash",
    config: Any = None,
    *,
    overwrite: bool = False,
    storage_options: Mapping[str, Any] | None = None,
    progress: Callable[[str, float], None] | bool | None = None,
    **options: Any,
) -> dict[str, Any]:
    r"""Write an index of every document in `frame` to `path`, for the `index` of later runs.

    `config` and `options` are the options of `method`, as its own function, such as `minhash`,
    takes them. `overwrite`, `storage_options` and `progress` are as in `write`.
    """
