"""Makes Ctrl-C, SIGTERM and SIGHUP wait for a commit, and records how far that commit has come."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from types import FrameType

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class CommitState(Enum):
    """How far a commit has come. The value is what the command says if it is interrupted then."""

    UNCHANGED = "No output was finished."
    PENDING = "The work is finished and kept. Run the same command again to complete the output."
    COMPLETE = "The output is complete."


commit_state: ContextVar[CommitState] = ContextVar("commit_state", default=CommitState.UNCHANGED)
"""How far this thread's latest job has come."""


@contextmanager
def signals_deferred() -> Iterator[None]:
    """Deliver the first signal only after the block. A second one is delivered at once.

    SIGHUP never counts as the second: a terminal that closes often causes two, one from the shell
    and one from the system, and neither is a request to stop at once.
    """
    main = threading.current_thread() is threading.main_thread()  # only it gets signals
    handlers = {number: signal.getsignal(number) for number in SIGNALS if main}
    handlers = {n: each for n, each in handlers.items() if each not in (None, signal.SIG_IGN)}
    waiting: list[int] = []

    def deliver() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if waiting:
            signal.raise_signal(waiting.pop())

    def defer(number: int, _: FrameType | None) -> None:
        if not waiting:
            waiting.append(number)
            logging.getLogger(__name__).warning(
                "Completing the output first. Interrupt again to stop now."
            )
        elif number != signal.SIGHUP:
            deliver()

    for number in handlers:
        signal.signal(number, defer)
    try:
        yield
    finally:
        deliver()
