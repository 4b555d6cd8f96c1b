"""Lets the command end in order when it is terminated, or its terminal is closed."""

import os
import signal
from types import FrameType
from typing import Any, TextIO


def stop_on_signals() -> None:
    """Treat SIGTERM and SIGHUP as Ctrl-C, so that the job cleans up.

    Under `nohup`, SIGHUP stays ignored.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _hang_up)


def _hang_up(number: int, frame: FrameType | None) -> None:
    # The shell and the system may each send one, and the second must not interrupt the clean-up.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    raise KeyboardInterrupt


class OptionalStream:
    """A stream for progress and messages, which discards them once they cannot be written.

    After a terminal or a pipe has been closed, every write to it fails. That must neither stop a
    commit nor change the exit status.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError:
            self._discard_from_now_on()
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError:
            self._discard_from_now_on()

    def _discard_from_now_on(self) -> None:
        """Point the stream's file descriptor at the null device.

        That also takes what is still buffered, which Python would fail to flush as it exits.
        """
        with open(os.devnull, "wb") as null:
            os.dup2(null.fileno(), self._stream.fileno())
