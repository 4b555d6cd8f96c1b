"""datatrove's MinHash steps. Each inherits its arguments and its name, and replaces `run`."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial

import numpy as np
from datatrove.data import Document
from datatrove.pipeline.dedup import minhash as theirs
from datatrove.utils.logging import logger

from daskdedup.datatrove import stages
from daskdedup.datatrove.bridge import batches, count, location_of, writer_for
from daskdedup.datatrove.sizes import DatatroveSizes
from daskdedup.datatrove.verdicts import TaskVerdicts
from daskdedup.errors import OptionError
from daskdedup.methods.core.documents import Documents
from daskdedup.stored import layouts, records


class MinhashDedupSignature(theirs.MinhashDedupSignature):
    """Stage 1: writes the sorted signatures of a task's documents, a file for each bucket."""

    _sizes = DatatroveSizes()

    def run(self, data: Iterable[Document], rank: int = 0, world_size: int = 1) -> None:
        def counted() -> Iterator[Documents]:
            for batch, documents in batches(data, self._sizes):
                count(self, {"total": len(batch)})
                yield documents

        with self.track_time():
            method = stages.minhash(self.config, self.language)
            output = writer_for(self.output_folder)
            if self.check_can_skip_sig_writing(rank)[0]:
                stages.sort_signatures(
                    method, location_of(self.output_folder), rank, output, self._sizes.reads
                )
            else:
                stages.write_signatures(method, counted(), rank, output, self._sizes)


class MinhashDedupBuckets(theirs.MinhashDedupBuckets):
    """Stage 2: writes the pairs of documents that share a band, or match the index."""

    _sizes = DatatroveSizes()

    def run(self, data: None = None, rank: int = 0, world_size: int = 1) -> None:
        _refuse_input(self, data)
        stage = stages.Buckets(
            stages.minhash(self.config),
            location_of(self.input_folder),
            world_size,
            location_of(self.index_folder) if self.index_folder else None,
            self.only_dedup_in_index,
            self.create_index_name,
        )
        with self.track_time():
            count(self, stage.run(rank, writer_for(self.output_folder), self._sizes.reads))


class MinhashDedupCluster(theirs.MinhashDedupCluster):
    """Stage 3: joins the pairs into clusters, and lists all but one of each for removal."""

    _sizes = DatatroveSizes()

    def run(self, data: None = None, _: int = 0, world_size: int = 1) -> None:
        if world_size != 1:
            raise OptionError(f"Clustering is one task, not {world_size}. Set tasks=1.")
        stage = stages.Cluster(
            stages.minhash(self.config),
            location_of(self.input_folder),
            self.save_cluster_id,
            self.save_cluster_size,
            self.ignore_index_matches,
        )
        with self.track_time():
            members = stage.run(writer_for(self.output_folder), self._sizes.reads)
            document, survivor, _, cluster_size = members.T
            sizes = cluster_size[document == survivor].tolist()
            count(self, {"duplicates": len(document), "to_remove": len(document) - len(sizes)})
            if self.save_cluster_id:
                count(self, {"clusters": len(sizes)})
            for size in sizes:
                self.stat_update("cluster_size", value=size, unit="cluster")


class MinhashDedupFilter(theirs.MinhashDedupFilter):
    """Stage 4: passes on the documents that were not listed for removal."""

    _sizes = DatatroveSizes()

    def run(
        self, data: Iterable[Document], rank: int = 0, world_size: int = 1
    ) -> Iterator[Document]:
        read = partial(TaskVerdicts, location_of(self.data_folder), rank, self._sizes.reads)
        verdicts = read(ids=self.load_cluster_ids, sizes=self.load_cluster_sizes)
        if not verdicts.removes_any:
            # datatrove then adds no metadata, even to the survivors of clusters.
            logger.warning(f"No .remove file for {rank=}.")
            verdicts = read(ids=False, sizes=False)
        if verdicts.missing:
            raise FileNotFoundError(f"{verdicts.missing[0]} is missing. Have stage 3 save it.")
        with self.exclusion_writer or nullcontext() as excluded:
            decisions = _one_by_one(verdicts, self._sizes.verdicts_at_once)
            for document, (keep, marks) in zip(data, decisions, strict=False):
                with self.track_time():
                    document.metadata.update(marks)
                    self.stat_update("total", "forwarded" if keep else "dropped")
                    if excluded and not keep:
                        excluded.write(document, rank)
                if keep:
                    yield document


def _one_by_one(verdicts: TaskVerdicts, at_once: int) -> Iterator[tuple[bool, dict[str, int]]]:
    """Yield for each document whether it stays, and its cluster's id and size if they are loaded.

    The verdicts of `at_once` documents are read at a time. The iterator never ends by itself.
    """
    while True:
        keep, marks = verdicts.take(np.ones(at_once, np.bool_))
        for kept, *values in zip(keep.tolist(), *(v.tolist() for v in marks.values()), strict=True):
            yield kept, dict(zip(marks, values, strict=True))


class MinhashBuildIndex(theirs.MinhashBuildIndex):
    """Writes an index of the signatures, without looking for duplicates."""

    _sizes = DatatroveSizes()

    def run(self, data: None = None, bucket: int = 0, world_size: int = 1) -> None:
        _refuse_input(self, data)
        method = stages.minhash(self.config)
        if world_size != method.layout.buckets:
            raise OptionError(
                f"An index takes one task a bucket. Set tasks={method.layout.buckets}."
            )
        with self.track_time():
            folder = location_of(self.input_folder)
            files, _ = stages.signature_files(method, folder, bucket, self._sizes.reads)
            writer_for(self.output_folder).write(
                layouts.minhash_index_name(bucket, self.index_name),
                layouts.minhash_index(method.config),
                records.distinct(files, method.layout.hash_columns),
            )


def _refuse_input(step: object, data: object) -> None:
    if data is not None:
        raise OptionError(f"{type(step).__name__} reads only files. Put no step before it.")
