"""The versions of installed packages."""

from functools import cache
from importlib import metadata

# A look-up parses the package's whole description, which takes milliseconds.
version = cache(metadata.version)
