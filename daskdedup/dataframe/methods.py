"""The four methods on Dask DataFrames. Each checks its options at once, and computes nothing."""

from collections.abc import Iterable
from typing import Any

import dask.dataframe as dd

from daskdedup.config import (
    LineDedupConfig,
    MinhashConfig,
    SentDedupConfig,
    TextNormConfig,
    keywords,
    minhash_config,
    resolve,
)
from daskdedup.dataframe.options import make_step
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.errors import OptionError
from daskdedup.files.location import StorageOptions, Url
from daskdedup.methods.base import Method
from daskdedup.methods.exact import Exact, normalization
from daskdedup.methods.lines import Lines
from daskdedup.methods.minhash import MinHash
from daskdedup.methods.sentences import Sentences
from daskdedup.text.choice import TokenizerChoice

Indexes = Url | Iterable[Url] | None


@keywords(MinhashConfig)
def minhash(
    frame: dd.DataFrame,
    config: Any = None,
    *,
    column: str = "text",
    mark: bool = False,
    threshold: float | None = None,
    language: Any = None,
    language_column: str | None = None,
    python_tokenizer: bool = False,
    keep: str | None = None,
    id_column: str | None = None,
    group_by: str | None = None,
    index: Indexes = None,
    index_only: bool = False,
    trust_index: bool = False,
    work_dir: Url | None = None,
    storage_options: StorageOptions = None,
    **fields: Any,
) -> dd.DataFrame:
    """Remove near-duplicate documents, as datatrove's four MinHash stages do.

    `config` and `fields` make a `MinhashConfig`. `mark` keeps every row, and adds `minhash_keep`,
    `minhash_cluster_id` and `minhash_cluster_size`. docs/dask.md describes the other options.
    """
    method = MinHash(
        config=minhash_config(config, threshold=threshold, **fields),
        tokenizers=TokenizerChoice(language, python_tokenizer, mixed=language_column is not None),
    )
    return _apply(
        frame,
        method,
        column=column,
        mark=mark,
        threshold=threshold,
        language_column=language_column,
        keep=keep,
        id_column=id_column,
        group_by=group_by,
        index=index,
        index_only=index_only,
        trust_index=trust_index,
        work_dir=work_dir,
        storage_options=storage_options,
    )


@keywords(TextNormConfig)
def exact(
    frame: dd.DataFrame,
    config: Any = None,
    *,
    column: str = "text",
    mark: bool = False,
    normalize: Any = None,
    keep: str | None = None,
    id_column: str | None = None,
    group_by: str | None = None,
    index: Indexes = None,
    index_only: bool = False,
    trust_index: bool = False,
    work_dir: Url | None = None,
    storage_options: StorageOptions = None,
    **fields: Any,
) -> dd.DataFrame:
    """Remove identical documents. The first copy stays.

    `normalize=True` compares normalised text. So does a `TextNormConfig`, given as `normalize`,
    as `config` or by its `fields`. `mark` keeps every row, and adds `exact_keep`,
    `exact_cluster_id` and `exact_cluster_size`.
    """
    norm_config = normalization(config if normalize is None else normalize)
    if (fields and normalize is False) or (config is not None and normalize is not None):
        raise OptionError("Give either normalize or a TextNormConfig, not both.")
    if fields:
        norm_config = resolve(TextNormConfig, norm_config, **fields)
    return _apply(
        frame,
        Exact(normalize=norm_config),
        column=column,
        mark=mark,
        keep=keep,
        id_column=id_column,
        group_by=group_by,
        index=index,
        index_only=index_only,
        trust_index=trust_index,
        work_dir=work_dir,
        storage_options=storage_options,
    )


@keywords(SentDedupConfig)
def sentences(
    frame: dd.DataFrame,
    config: Any = None,
    *,
    column: str = "text",
    mark: bool = False,
    language: Any = None,
    language_column: str | None = None,
    python_tokenizer: bool = False,
    group_by: str | None = None,
    index: Indexes = None,
    index_only: bool = False,
    trust_index: bool = False,
    work_dir: Url | None = None,
    storage_options: StorageOptions = None,
    **fields: Any,
) -> dd.DataFrame:
    """Cut repeated windows of sentences, as datatrove's three stages do when run as one task.

    `config` and `fields` make a `SentDedupConfig`. `mark` keeps every row and text, and adds
    `sentences_keep`, `sentences_text` and `sentences_removed`.
    """
    config = resolve(SentDedupConfig, config, **fields)
    return _apply(
        frame,
        Sentences.of(config, language, python_tokenizer, mixed=language_column is not None),
        column=column,
        mark=mark,
        language_column=language_column,
        group_by=group_by,
        index=index,
        index_only=index_only,
        trust_index=trust_index,
        work_dir=work_dir,
        storage_options=storage_options,
    )


@keywords(LineDedupConfig)
def lines(
    frame: dd.DataFrame,
    config: Any = None,
    *,
    column: str = "text",
    mark: bool = False,
    group_by: str | None = None,
    work_dir: Url | None = None,
    storage_options: StorageOptions = None,
    **fields: Any,
) -> dd.DataFrame:
    """Cut the lines that many documents share, as Data-Juicer does.

    `config` and `fields` make a `LineDedupConfig`. `mark` keeps every row and text, and adds
    `lines_text` and `lines_removed`, and with `drop_empty` also `lines_keep`.
    """
    return _apply(
        frame,
        Lines(config=resolve(LineDedupConfig, config, **fields)),
        column=column,
        mark=mark,
        group_by=group_by,
        work_dir=work_dir,
        storage_options=storage_options,
    )


def _apply(frame: dd.DataFrame, method: Method, **options: Any) -> dd.DataFrame:
    pipeline = Pipeline.of(frame)
    return pipeline.then(make_step(method, pipeline.schema, **options)).frame()
