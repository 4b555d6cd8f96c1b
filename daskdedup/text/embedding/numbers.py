"""The numbers in a text. Models hardly tell them apart, so they are compared separately."""

import re
import unicodedata

# Digits, with any commas between thousands and any decimals, or else a word.
NUMBER_OR_WORD = re.compile(r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(\d+))?|(\b[a-z]+\b)")
OTHER_DIGIT = re.compile(r"[^\D0-9]")  # such as an Arabic-Indic one
ARABIC_SEPARATORS = str.maketrans("\u066b\u066c", ".,")

# "One" is left out, since it is mostly a pronoun.
UNITS = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: str(n) for n, word in enumerate(UNITS.split(), 2)}
NUMBER_WORDS |= {word: str(10 * n) for n, word in enumerate(TENS.split(), 2)}


def numbers_in_order(text: str) -> list[str]:
    """The numbers in `text`, in one spelling: "1,200.50" gives "1200.5", and "two" gives "2"."""
    text = unicodedata.normalize("NFKC", text).lower().translate(ARABIC_SEPARATORS)
    text = OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    return [
        NUMBER_WORDS.get(word) or f"{whole.replace(',', '')}.{decimals.rstrip('0')}".rstrip(".")
        for whole, decimals, word in NUMBER_OR_WORD.findall(text)
        if whole or word in NUMBER_WORDS
    ]


def numbers_in(text: str) -> frozenset[str]:
    return frozenset(numbers_in_order(text))
