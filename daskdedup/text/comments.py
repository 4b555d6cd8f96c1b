"""Finds the comments that open a source file, in any common programming language."""

import pyarrow as pa
import pyarrow.compute as pc

_LICENCE = "(?i:licen[cs]e|copyright)"
COMMENTS = [
    r"/\*(?s:.*?)\*/",
    r"<!--(?s:.*?)-->",
    r"\(\*\s(?s:.*?)\*\)",  # OCaml and Pascal
    r"\{-\s(?s:.*?)-\}",  # Haskell
    r"--\[\[(?s:.*?)\]\]",  # Lua
    r"//.*",
    # These marks also start code, such as #include, #![no_std], --flag or %macro.
    r"(?:#+|--+|;+|%+|')(?:[ \t*=-].*)?(?m:\r?$)",
    r"#!/.*",
    r"<\?php\b|<\?xml\b.*?\?>",  # which come before the comments
    # A docstring is documentation, unless it holds the licence.
    *(rf"{q * 3}(?:{q}{{0,2}}[^{q}])*?{_LICENCE}(?:{q}{{0,2}}[^{q}])*{q * 3}" for q in "\"'"),
]
OPENING = rf"\A\x{{feff}}?(?:\s*(?:{'|'.join(COMMENTS)}))+"


def without_opening_comments(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """Each text from the end of the comments that precede its first line of code."""
    return pc.replace_substring_regex(texts, OPENING, "", max_replacements=1)
