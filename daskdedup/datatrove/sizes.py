"""The sizes by which the drop-in steps and datatrove's stages divide their work."""

from dataclasses import dataclass

from daskdedup.stored.records import RecordReadSizes


@dataclass(frozen=True, kw_only=True)
class DatatroveSizes:
    """The sizes by which datatrove's steps and stages divide their work. No result depends on them.

    A drop-in step must take only datatrove's arguments, so it has its sizes as a class attribute.
    """

    reads: RecordReadSizes = RecordReadSizes()
    batch_characters: int = 2**21  # the text in a batch of datatrove's documents
    spool_bytes: int = 2**26  # the signatures that a task holds in memory. The rest wait on disk
    verdicts_at_once: int = 2**14  # the documents whose verdicts the filter decodes at a time
