"""One run of one of datatrove's stages, from the command's options to the closing summary."""

from collections import Counter
from dataclasses import dataclass
from time import time
from typing import Any

import click
from dask.tokenize import tokenize

from daskdedup.cli.compute import Compute
from daskdedup.cli.options import given
from daskdedup.dataframe.file_sizes import configured_sizes
from daskdedup.datatrove import stages
from daskdedup.datatrove.jobs import StageJob
from daskdedup.errors import OptionError
from daskdedup.files.read.corpus import Corpus
from daskdedup.files.read.other_files import OtherFiles
from daskdedup.files.storage.location import Location, StorageOptions, locate
from daskdedup.files.storage.urls import refuse_ambiguous
from daskdedup.report.bars import progress_bars
from daskdedup.report.terminal import printable

COUNTS = {
    "tasks": "tasks",
    "total": "documents with text",
    "signed": "long enough for a signature",
    "total_matches": "pairs",
    "index_match": "of them with an index",
    "clusters": "clusters of duplicates",
    "to_remove": "documents to remove",
    "dropped": "documents removed",
    "forwarded": "documents out",
}


def run(name: str, values: dict[str, Any]) -> None:
    started, options = time(), given(values)
    compute, storage_options = Compute.take(options), options.pop("storage_options", None)
    refuse_ambiguous(storage_options, options)
    output = locate(options.pop("output"), storage_options)
    tasks = {key: options.pop(key) for key in options.keys() & {"world_size", "rank", "overwrite"}}
    with progress_bars(compute.quiet) as progress:
        job = StageJob(output, **tasks, progress=progress, settings=tokenize(options))
        counts = getattr(_StageCommands(job, compute, storage_options), name)(**options)
    if not compute.quiet:
        lines = [f"{name}: wrote {job.output} in {time() - started:.1f} s"]
        lines += (f"{counts[key]:>13,}  {label}" for key, label in COUNTS.items() if key in counts)
        click.echo("\n".join(map(printable, lines)), err=True)


@dataclass(frozen=True)
class _StageCommands:
    """The commands of datatrove's four stages, each as a method that takes its options."""

    job: StageJob
    compute: Compute
    storage_options: StorageOptions

    def signatures(
        self,
        inputs: tuple[str, ...],
        column: str,
        python_tokenizer: bool = False,
        language: str | None = None,
        **config: Any,
    ) -> Counter[str]:
        method = stages.minhash(config, language, python_tokenizer)
        corpus, compute = self._corpus(inputs, column), self.compute
        tokenizers = method.signer.tokenizers
        if tokenizers and tokenizers.holds_gil() and self.job.rank is None:
            compute = compute.with_processes()
        with compute.active():
            return self.job.signatures(method, corpus, column)

    def buckets(
        self,
        signatures: str,
        only_dedup_in_index: bool,
        index_folder: str | None = None,
        create_index_name: str | None = None,
        **config: Any,
    ) -> Counter[str]:
        if create_index_name and not index_folder:
            raise OptionError("--create-index-name needs --index-folder, to write to.")
        method = stages.minhash(config)
        stage = stages.Buckets(
            method,
            self._locate(signatures),
            self.job.world_size or method.layout.buckets,
            self._locate(index_folder) if index_folder else None,
            only_dedup_in_index,
            create_index_name,
        )
        with self.compute.active():
            return self.job.buckets(stage)

    def cluster(
        self,
        pairs: str,
        save_cluster_id: bool,
        save_cluster_size: bool,
        ignore_index_matches: bool,
        **config: Any,
    ) -> Counter[str]:
        method = stages.minhash(config)
        stage = stages.Cluster(
            method, self._locate(pairs), save_cluster_id, save_cluster_size, ignore_index_matches
        )
        with self.compute.active():
            return self.job.cluster(stage)

    def filter(
        self,
        inputs: tuple[str, ...],
        clusters: str,
        load_cluster_ids: bool,
        load_cluster_sizes: bool,
        column: str,
        removed: str | None = None,
    ) -> Counter[str]:
        corpus = self._corpus(inputs, column)
        with self.compute.active():
            return self.job.filter(
                corpus,
                column,
                self._locate(clusters),
                self._locate(removed) if removed else None,
                ids=load_cluster_ids,
                sizes=load_cluster_sizes,
            )

    def _locate(self, url: str) -> Location:
        return locate(url, self.storage_options)

    def _corpus(self, inputs: tuple[str, ...], column: str) -> Corpus:
        return OtherFiles.of(inputs).open([column], None, self.storage_options, configured_sizes())
