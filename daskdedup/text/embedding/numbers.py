"""The numbers in a text. Models hardly tell them apart, so they are compared separately."""

import re
import unicodedata

# Digits, with any commas between thousands, and any decimals.
NUMBER = re.compile(r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(\d+))?")

# "One" is left out, since it is mostly a pronoun.
UNITS = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: str(n) for n, word in enumerate(UNITS.split(), 2)}
NUMBER_WORDS |= {word: str(10 * n) for n, word in enumerate(TENS.split(), 2)}


def numbers_in(text: str) -> frozenset[str]:
    """The numbers in `text`, in one spelling: "1,200.50" gives "1200.5", and "two" gives "2"."""
    text = unicodedata.normalize("NFKC", text)
    words = NUMBER_WORDS.keys() & re.findall(r"\w+", text.lower())
    return frozenset(
        f"{whole.replace(',', '')}.{decimals.rstrip('0')}".rstrip(".")
        for whole, decimals in NUMBER.findall(text)
    ).union(NUMBER_WORDS[word] for word in words)
