"""Reads a Sudachi dictionary, and the default settings of the installed SudachiPy."""

import json
import mmap
from importlib.resources import files
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sudachipy import Dictionary, TextNormalizer

from _daskdedup.sudachi.segmenter import CATEGORIES
from daskdedup.text import unicode

MAGIC = b"SudachiBinaryDic" + (1).to_bytes(8, "little")
NUMERAL = "名詞", "数詞", "*", "*", "*", "*"
CLASSES = CATEGORIES[:-2]  # the last two categories only say where no unknown word may start
PROBED_AT_ONCE = 4000  # the characters in one call to Sudachi, which limits its input


class Settings(NamedTuple):
    """What the kernel needs from Sudachi's resource files and from its plugins' settings."""

    categories: NDArray[np.uint32]  # by code point
    replaced: pa.LargeStringArray
    replacements: pa.LargeStringArray
    prolonging: list[str]  # a run of these becomes one `prolonged`
    prolonged: str
    opening: list[str]  # the brackets around a reading
    closing: list[str]
    longest_reading: int
    guesses: list[tuple[int, ...]]  # a `Guess` of lattice.pxd for each of CLASSES
    # The entries of unknown words: left, right, cost and part of speech.
    unknown: list[tuple[int, ...]]
    numeral: int
    shortest_katakana: int


def blocks_of(path: Path) -> dict[str, memoryview]:
    """The parts of a dictionary that SudachiPy accepts, mapped into memory."""
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if data.read(len(MAGIC)) != MAGIC:
        raise ValueError("it is not of format 1")

    def varint() -> int:
        byte = data.read_byte()
        return byte if byte < 0x80 else byte & 0x7F | varint() << 7

    data.read(16)  # a time and flags
    for _ in ("comment", "signature", "reference"):
        data.read(varint())
    *_, blocks = varint(), varint(), varint()
    places = [(data.read(varint()).decode(), varint(), varint()) for _ in range(blocks)]
    return {name: memoryview(data)[start : start + size] for name, start, size in places}


def settings_for(path: Path) -> Settings:
    parts = takewhile(bool, map(Dictionary(dict=str(path)).pos_of, count()))
    parts_of_speech = {part: i for i, part in enumerate(parts)}
    lists = json.loads(_resource("sudachi.json")).values()
    plugins = {
        plugin["class"].rpartition(".")[2].removesuffix("Plugin"): plugin
        for each in lists
        if isinstance(each, list)
        for plugin in each
    }
    marks, readings, last = (
        plugins[x] for x in ("ProlongedSoundMark", "IgnoreYomigana", "SimpleOov")
    )

    guesses: list[tuple[int, ...]] = []
    unknown: list[tuple[int, ...]] = [
        (last["leftId"], last["rightId"], last["cost"], parts_of_speech[tuple(last["oovPOS"])])
    ]
    rules = {name: rule for name, *rule in _rows("char.def")}
    for name in CLASSES:
        first = len(unknown)
        for _, *fields in (row for row in _rows("unk.def", ",") if row[0] == name):
            unknown.append((*map(int, fields[:3]), parts_of_speech[tuple(fields[3:])]))
        guesses.append((*map(int, rules.get(name, "000")), first, len(unknown)))

    replacements = _replacements()
    return Settings(
        _categories(),
        pa.array(replacements.keys(), pa.large_string()),
        pa.array(replacements.values(), pa.large_string()),
        marks["prolongedSoundMarks"],
        marks["replacementSymbol"],
        readings["leftBrackets"],
        readings["rightBrackets"],
        readings["maxYomiganaLength"],
        guesses,
        unknown,
        parts_of_speech[NUMERAL],
        plugins["JoinKatakanaOov"]["minLength"],
    )


def _resource(name: str) -> str:
    return (files("sudachipy") / "resources" / name).read_text("utf-8")


def _rows(name: str, separator: str | None = None) -> list[list[str]]:
    lines = (line.partition("#")[0].strip() for line in _resource(name).split("\n"))
    return [line.split(separator) for line in lines if line]


def _categories() -> NDArray[np.uint32]:
    bits = {name: 1 << i for i, name in enumerate(CATEGORIES)} | {"ALL": (1 << len(CLASSES)) - 1}
    table = np.zeros(unicode.CODE_POINTS, np.uint32)
    for codes, *names in _rows("char.def"):
        if codes.startswith("0x"):
            first, _, last = codes.partition("..")
            table[int(first, 16) : int(last or first, 16) + 1] |= sum(bits[name] for name in names)
    table[table == 0] = bits["DEFAULT"]
    return table


def _replacements() -> dict[str, str]:
    """The strings that Sudachi's normalisation replaces, each with its replacement.

    Sudachi itself is asked about each character, since its version of Unicode may differ from
    Python's.
    """
    normalize, chars = TextNormalizer().normalize, unicode.varied().replace("\n", "")
    found: dict[str, str] = {}
    for start in range(0, len(chars), PROBED_AT_ONCE):
        some = chars[start : start + PROBED_AT_ONCE]
        pairs = zip(some, normalize("\n".join(some)).split("\n"), strict=True)
        found |= {char: result for char, result in pairs if result != char}
    return found | {row[0]: row[1] for row in _rows("rewrite.def") if len(row) == 2}
