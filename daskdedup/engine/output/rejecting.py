"""The tasks that find the unreadable input before a job's first pass, and that set it aside."""

from functools import partial

from daskdedup.engine.progress import Progress, Tracker
from daskdedup.engine.run import runtime
from daskdedup.files.commit.staging import Staged
from daskdedup.files.read.corpus import Corpus
from daskdedup.files.read.screening import Screening, screen, screening_of, stop_early
from daskdedup.files.write.rejected import RejectedOutput

# In a corpus of more partitions than this, a tenth is screened first, to notice a wrong option.
FEW_PARTITIONS = 1000


def screen_corpus(corpus: Corpus, progress: Progress | None) -> Screening:
    """Read all of the corpus once. Raises if too much of it cannot be read."""
    count, rows = len(corpus.partitions), sum(each.rows for each in corpus.partitions)
    sample = count // 10 if count > FEW_PARTITIONS else 0
    screened = []
    for name, partitions in (
        ("screen a sample", corpus.partitions[:sample]),
        ("screen", corpus.partitions[sample:]),
    ):
        tracker = Tracker(name, len(partitions))
        work = [
            partial(screen, each, rows, partial(tracker.advance, number))
            for number, each in enumerate(partitions)
        ]
        screened += runtime.call_each("screen", work, progress)
        stop_early([part for each in screened for part in each], rows)
    return screening_of(corpus, screened)


def write_rejected(output: RejectedOutput, screening: Screening) -> list[Staged]:
    written = runtime.call_each("rejected", output.tasks(screening), None)
    return [file for files in written for file in files]
