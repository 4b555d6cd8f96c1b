"""Judges the text that `lines`, `substrings` and `sentences` leave, with other projects' parsers.

    python checks/cuts_vs_markdown_it_and_pysbd.py CORPORA [--quick] [--rules-off]

markdown-it says whether a fenced block or a table is broken, and pysbd whether a cut lies within a
sentence. A suffix array says which bytes are repeated. CORPORA holds reuters.parquet,
web_en.parquet, tuning/kto_chat.parquet and pages.parquet, whose column `chrome` marks each line
of a menu or a footer. With --quick, only the pages and the chats are read.

It prints the table of docs/accuracy.md, and fails if a figure is beyond its bound. With
--rules-off, the methods run without the options that protect text, and so it must fail.
"""

import re
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pysbd

import daskdedup as dedup
from daskdedup.methods.substrings import Substrings

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.markdown_judge import blocks_of, is_broken
from support.steps import documents_of, two_rounds
from support.substrings_twin import SuffixArray

SIGN_OFF = re.compile(r"(reuters?|more)[.^m]*", re.IGNORECASE)
SEGMENTER = pysbd.Segmenter(language="en", clean=False, char_span=True)
CONTEXT_CHARS = 300  # that pysbd gets on each side of a place
# Settings that make many more cuts than the defaults, and so more chances to break a block.
EAGER = {
    "lines": {"frequency_threshold": 1},
    "substrings": {"min_bytes": 50},
    "sentences": {"n_sentences": 1},
}
RULES_OFF = {
    "lines": {"spare_sentences": False},
    "substrings": {"whole_sentences": False, "min_doc_bytes": 0},
    "sentences": {"exact_cuts": False},
}


class Figure(NamedTuple):
    name: str
    part: int
    whole: int
    passes: bool


class Corpora:
    def __init__(self, folder, rules_off):
        self.folder = Path(folder)
        self.options = {
            method: options if rules_off else {} for method, options in RULES_OFF.items()
        }
        self.texts, self.edits = cache(self.texts), cache(self.edits)

    def texts(self, name):
        if name != "answers":
            return pq.read_table(self.folder / f"{name}.parquet")["text"].to_pylist()
        chats = pq.read_table(self.folder / "tuning/kto_chat.parquet")["messages"].to_pylist()
        return [turn["content"] for chat in chats for turn in chat if turn["role"] == "assistant"]

    def edits(self, name, method, **options):
        """Each text of a corpus, with what the method leaves of it, or None if it is dropped."""
        table = pa.table({"text": self.texts(name)})
        rows = getattr(dedup, method)(
            table, mark=True, **self.options[method], **options
        ).to_pylist()
        return [
            (row["text"], row[f"{method}_text"] if row[f"{method}_keep"] else None) for row in rows
        ]


def lost_lines(before, after):
    """Count the lines that a text has lost."""
    return Counter(before.split("\n")) - Counter((after or "").split("\n"))


def menus_and_content(corpora):
    """If a page has a line both in a menu and in its content, the menu's is taken to go first."""
    labels = pq.read_table(corpora.folder / "pages.parquet")["chrome"].to_pylist()
    sums = Counter()
    for (before, after), chrome in zip(corpora.edits("pages", "lines"), labels, strict=True):
        lines = list(zip(before.split("\n"), chrome, strict=True))
        menus = Counter(line for line, is_chrome in lines if is_chrome)
        lost = lost_lines(before, after)
        sums["menus"] += len("".join(menus.elements()).encode())
        sums["menus cut"] += len("".join((lost & menus).elements()).encode())
        sums["content"] += sum(bool(line.strip()) and not is_chrome for line, is_chrome in lines)
        sums["content cut"] += (lost - menus).total()
    cut, total = sums["menus cut"], sums["menus"]
    yield Figure(
        "pages: bytes of menus and footers that `lines` cuts", cut, total, cut >= total / 10
    )
    cut, total = sums["content cut"], sums["content"]
    yield Figure("pages: lines of content that `lines` cuts", cut, total, cut <= 0.002 * total)


def stories(corpora):
    edits = corpora.edits("reuters", "lines")
    harmed = sum(
        not all(SIGN_OFF.fullmatch(line.strip()) for line in lost_lines(*edit)) for edit in edits
    )
    name = "reuters: stories that lose more than their sign-off to `lines`"
    yield Figure(name, harmed, len(edits), harmed <= 20)


def broken_blocks(corpora, names):
    broken = total = 0
    for name in names:
        for method, eager in EAGER.items():
            for options in {}, eager:
                edits = corpora.edits(name, method, **options)
                edited = [(a, b) for a, b in edits if b not in (None, a) and blocks_of(a)]
                broken += sum(is_broken(*each) for each in edited)
                total += len(edited)
    yield Figure("Edited texts with a broken table or fenced block", broken, total, not broken)


def is_sentence_end(text, at):
    """Whether pysbd ends a sentence at this character, or at the whitespace around it."""
    before, after = text[:at].rstrip(), text[at:]
    if not before or not after.strip():
        return True
    start = max(len(before) - CONTEXT_CHARS, 0)
    spans = SEGMENTER.segment(text[start : at + CONTEXT_CHARS])
    return any(start + each.start + len(each.sent.rstrip()) == len(before) for each in spans)


def unwrapped(story):
    """A story with spaces for the line breaks within its paragraphs, at which pysbd would split."""
    headline, newline, body = story.partition("\n")
    return headline + newline + re.sub(r"\n(?=\S)", " ", body)


def repeats(corpora, name):
    texts, edits = corpora.texts(name), corpora.edits(name, "substrings")
    method, documents = Substrings.of(**corpora.options["substrings"]), documents_of(texts)
    ranges = method.ranges(documents, two_rounds(method, documents)[-1])
    masks = SuffixArray(texts).repeated(method.min_bytes)
    cut = cuts = within = 0
    for row, ((text, left), repeated) in enumerate(zip(edits, masks, strict=True)):
        if left is None or left == text:
            cut += repeated.sum() if left is None else 0
            continue
        data, gone = text.encode(), np.zeros_like(repeated)
        judged = unwrapped(text) if name == "reuters" else text
        for start, stop in ranges[ranges[:, 0] == row, 1:3]:
            gone[start:stop] = True
            cuts += 1
            within += not all(
                is_sentence_end(judged, len(data[:x].decode())) for x in (start, stop)
            )
        bytes_ = np.frombuffer(data, np.uint8)
        assert bytes_[~gone].tobytes().decode() == left, "These are not the job's cuts."
        assert not bytes_[gone & ~repeated].tobytes().decode().strip(), "Unique text was cut."
        cut += (gone & repeated).sum()
    total = sum(mask.sum() for mask in masks)
    yield Figure(f"{name}: repeated bytes that `substrings` cuts", cut, total, cut >= 0.95 * total)
    yield Figure(f"{name}: its cuts in mid-sentence", within, cuts, within <= 0.03 * cuts)


def figures(corpora, quick):
    yield from menus_and_content(corpora)
    if not quick:
        yield from stories(corpora)
    for name in ["pages"] if quick else ["reuters", "web_en", "pages"]:
        yield from repeats(corpora, name)
    yield from broken_blocks(corpora, ["answers"] if quick else ["answers", "pages", "web_en"])


def main(folder, quick, rules_off):
    failed = False
    print("| Measure | Count | Of | Share |\n|---|--:|--:|--:|")
    for name, part, whole, passes in figures(Corpora(folder, rules_off), quick):
        failed = failed or not (passes and whole)
        verdict = "" if passes and whole else " FAILS"
        print(
            f"| {name} | {part:,} | {whole:,} | {part / max(whole, 1):.2%} |{verdict}", flush=True
        )
    sys.exit(failed)


if __name__ == "__main__":
    main(sys.argv[1], "--quick" in sys.argv[2:], "--rules-off" in sys.argv[2:])
