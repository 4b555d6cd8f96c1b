"""Real text with natural duplicates, from the running interpreter's docstrings."""

import importlib
import inspect
from functools import cache

MODULES = """
    argparse asyncio bz2 calendar codecs collections configparser dataclasses datetime decimal
    difflib doctest email.message fractions ftplib functools gzip http.client imaplib inspect io
    ipaddress json logging logging.handlers lzma mailbox os pathlib pickle random shutil smtplib
    socket statistics subprocess tarfile tempfile threading typing unittest zipfile
"""


@cache
def docstrings(count=600):
    """The same `count` docstrings on every call, spread over the modules."""
    found = []
    for name in MODULES.split():
        for _, member in sorted(vars(importlib.import_module(name)).items()):
            if inspect.isclass(member):
                found += [item.__doc__ for item in vars(member).values() if callable(item)]
            if callable(member):
                found.append(member.__doc__)
    texts = [text for text in found if isinstance(text, str) and 80 < len(text) < 4000]
    return tuple(texts[:: max(1, len(texts) // count)][:count])


# The text of which the indexes in tests/stored/data were made.
INDEXED = "The tide came in at dusk. It lifted the boats off the mud. Nobody was there to see it."
