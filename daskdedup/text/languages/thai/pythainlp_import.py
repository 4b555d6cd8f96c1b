"""Imports PyThaiNLP without letting it write to the home folder."""

import os
from importlib import import_module

READ_ONLY = "PYTHAINLP_READ_ONLY"
OLDER_NAME = "PYTHAINLP_READ_MODE"  # PyThaiNLP refuses to start if both are set


def import_pythainlp() -> None:
    """Import PyThaiNLP in its read-only mode, since we need none of its downloads.

    Otherwise it creates ~/pythainlp-data on import, and fails if it cannot. The mode is set only
    during the import, so the user's own calls can still download.
    """
    if READ_ONLY in os.environ or OLDER_NAME in os.environ:
        import_module("pythainlp")
        return
    os.environ[READ_ONLY] = "1"
    try:
        import_module("pythainlp")
    finally:
        del os.environ[READ_ONLY]
