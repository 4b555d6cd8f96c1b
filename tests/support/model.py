"""The real embedding model."""

import os
import subprocess
import sys

import pytest

from daskdedup.errors import ModelError
from daskdedup.text.embedding.files import DEFAULT_MODEL, ModelFiles

FETCH = f"from {ModelFiles.__module__} import *; ModelFiles.of(DEFAULT_MODEL)"


@pytest.fixture(scope="session")
def model():
    """The default model's name, once it is in the Hub's cache, where offline clients find it."""
    try:
        ModelFiles.of(DEFAULT_MODEL)
    except ModelError:
        # The Hub's client reads this variable as it is imported, so it takes a new process.
        online = os.environ | {"HF_HUB_OFFLINE": "0"}
        subprocess.run([sys.executable, "-c", FETCH], env=online, check=True)
    return DEFAULT_MODEL
