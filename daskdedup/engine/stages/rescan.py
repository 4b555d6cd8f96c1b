"""A further scan of a step, which reads only the partitions that an earlier stage asks about."""

from collections.abc import Callable

from daskdedup.engine.graph.routing import Sending
from daskdedup.engine.scan.batches import Scan
from daskdedup.engine.scan.filtered import ChecksumReader
from daskdedup.engine.scan.verdicts import Checksum
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.step import Step
from daskdedup.methods.core.documents import Documents, Rows


def rescan(
    scan: Scan,
    step: Step,
    received: Pages,
    checksum: Checksum,
    select: Callable[[Rows], Rows],
    function: Callable[[Documents, Rows], Rows],
) -> Sending:
    if not received.nbytes or not len(rows := select(received.rows())):
        scan.skip()
        return
    reader = ChecksumReader(step)
    for batch in scan:
        with scan.expecting_the_same():
            result = function(reader.read(batch)[0], rows)
        yield result
    if reader.checksum != checksum:
        raise scan.changed()
