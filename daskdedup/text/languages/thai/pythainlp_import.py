"""Imports PyThaiNLP without letting it write to the home folder."""

import os
from importlib import import_module

READ_ONLY = "PYTHAINLP_READ_ONLY"
OLDER_NAME = "PYTHAINLP_READ_MODE"  # PyThaiNLP refuses to start if both are set


def import_pythainlp() -> None:
    """On import it makes ~/pythainlp-data for downloads, and fails if it cannot. We need none.

    Its read-only mode holds only for the import, so the user's own calls can still download.
    """
    if READ_ONLY in os.environ or OLDER_NAME in os.environ:
        import_module("pythainlp")
        return
    os.environ[READ_ONLY] = "1"
    try:
        import_module("pythainlp")
    finally:
        del os.environ[READ_ONLY]
