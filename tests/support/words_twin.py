"""Normalisation, and the words that are found without a language, the slow and obvious way."""

import unicodedata
from dataclasses import asdict

import regex
from datatrove.utils import text as datatrove

from daskdedup.methods.core.normalizing import DEFAULT_STEPS
from daskdedup.text.scripts import IDEOGRAPHS, UNSPACED_LETTERS
from daskdedup.text.unicode_rules import OPTIONAL
from daskdedup.text.words import SEPARATORS
from support.sketches_twin import GOLDEN, scramble

UNSPACED = "".join(f"{chr(first)}-{chr(last)}" for first, last in IDEOGRAPHS + UNSPACED_LETTERS)
LETTER = rf"(?:(?![{UNSPACED}])\p{{L}}\p{{M}}*)"
MINUS = regex.compile(rf"(?<!{LETTER}{{2}})[-‐‒–−](?=[\d(\[{{])")
SIGNS = regex.compile(r"[+*/<>=^%#×÷±≤≥\u0338]+")
PUNCTUATION = regex.compile(r"(?![*/%#])[\p{P}$`|~∶━►\x00-\x08\x0b-\x1f\x7f-\x9f]")
ALIKE = str.maketrans("یک⁄∕", "يك//")


def normalized(text, config=DEFAULT_STEPS):
    """By the default rules, without the steps on numbers and dates."""
    text = unicodedata.normalize("NFKD", regex.sub("[\u00b4\u1ffd]", "'", text))
    if config.lowercase:
        text = unicodedata.normalize("NFKD", text.casefold())
    text = regex.sub(OPTIONAL, "", text.translate(ALIKE))
    if config.norm_unicode_diacritics:
        text = regex.sub(r"(?!\u0338)\p{Mn}", "", text)
    text = "\u0338".join(unicodedata.normalize("NFC", part) for part in text.split("\u0338"))
    text = text.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
    if config.remove_punctuation:
        pieces = (SIGNS.sub(r" \g<0> ", PUNCTUATION.sub(" ", each)) for each in MINUS.split(text))
        text = " - ".join(piece.replace("−", " ") for piece in pieces)
    return " ".join(text.split()) if config.norm_whitespace else text.strip()


def eighths_cut(char, symbols):
    if symbols and unicodedata.category(char)[0] in "PS":
        return 8
    for eighths, blocks in (5, IDEOGRAPHS), (3, UNSPACED_LETTERS):
        if char > "\x7f" and any(first <= ord(char) <= last for first, last in blocks):
            return eighths
    return 0


def split_words(text, config=DEFAULT_STEPS, symbols=False, as_datatrove=False):
    if as_datatrove:
        text = datatrove.simplify_text(text, datatrove.TextNormConfig(**asdict(config)))
    else:
        text = normalized(text, config)

    def is_mark(char):
        return not as_datatrove and unicodedata.category(char) == "Mn"

    words = []
    for chunk in text.translate(dict.fromkeys(map(ord, SEPARATORS), " ")).split():
        if chunk.isascii() and not symbols:
            words.append(chunk)
            continue
        words.append(chunk[0])
        before = "a" if is_mark(chunk[0]) else chunk[0]
        for after in chunk[1:]:
            if not is_mark(after):
                eighths = eighths_cut(after, symbols)
                drawn = scramble((ord(before) << 32 | ord(after)) * GOLDEN) >> 61
                if eighths != eighths_cut(before, symbols) or drawn < eighths:
                    words.append("")
                before = after
            words[-1] += after
    return words
