"""The numbers in a text. Models hardly tell them apart, so they are compared separately."""

import re
import unicodedata

# Digits, with any commas between thousands, and any decimals.
NUMBER = re.compile(r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(\d+))?")


def numbers_in(text: str) -> frozenset[str]:
    """The numbers that `text` has in digits, each in one spelling: "1,200.50" gives "1200.5"."""
    found = NUMBER.findall(unicodedata.normalize("NFKC", text))
    return frozenset(
        f"{whole.replace(',', '')}.{decimals.rstrip('0')}".rstrip(".") for whole, decimals in found
    )
