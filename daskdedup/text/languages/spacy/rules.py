"""spaCy's rule-based tokenizers, with the rules of the installed spaCy, run by a kernel."""

import re
import struct
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.patterns.search import find_all
from _daskdedup.tokenize.rule_tokens import Rules, Splitter
from daskdedup.text import unicode
from daskdedup.text.languages.patterns.backtracking import BACKWARD, Compiler, Program
from daskdedup.text.languages.spacy import sentencizer
from daskdedup.text.tokenizer import Pieces, Spans, Tokenizer

Table = dict[bytes, Sequence[int]]

_AFFIXES = "prefix", "suffix", "infix"
_NEVER = r"[^\x00-\U0010ffff]"
_ORDINARY_BATCH_BYTES = 2**25
_LEADS, _FOLLOWS = 1, 2  # as in phrases.pxd


class RuleTokenizer(Tokenizer):
    """datatrove's SpaCyTokenizer, for a language that spaCy tokenizes by rules alone."""

    def __init__(self, spacy_code: str) -> None:
        from spacy.util import get_lang_class

        self._rules = _compile(get_lang_class(spacy_code).Defaults)
        self._idle: deque[Splitter] = deque()

    def words(self, texts: pa.LargeStringArray) -> Pieces:
        with self._splitter(texts) as splitter:
            return Pieces(*splitter.words(texts))

    def count_words(self, texts: pa.LargeStringArray, limit: int) -> NDArray[np.int64]:
        with self._splitter(texts) as splitter:
            return splitter.count_words(texts, limit)

    def sentences(self, texts: pa.LargeStringArray) -> Pieces:
        return sentencizer.sentences(texts, self.spans(texts))

    def spans(self, texts: pa.LargeStringArray) -> Spans:
        with self._splitter(texts) as splitter:
            return Spans(*splitter.sentence_ends(texts, sentencizer.marks()))

    @contextmanager
    def _splitter(self, texts: pa.LargeStringArray) -> Iterator[Splitter]:
        """Lend a splitter to this call alone. Later, any thread may reuse it and its cache."""
        try:
            splitter = self._idle.pop()
        except IndexError:
            splitter = Splitter(self._rules)
        yield splitter
        # A splitter whose buffers have grown large is dropped.
        if texts.nbytes <= _ORDINARY_BATCH_BYTES:
            self._idle.append(splitter)


def _compile(defaults: Any) -> Rules:
    from spacy.symbols import ORTH

    compiler = Compiler()
    patterns = {
        "prefix": compiler.add(_any_of(defaults.prefixes, "^{}")),
        "suffix": compiler.add(_any_of(defaults.suffixes, "{}$"), step=BACKWARD),
        "infix": compiler.add(_any_of(defaults.infixes, "{}")),
        "token": compiler.add(*_source(defaults.token_match)),
        "url": compiler.add(*_source(defaults.url_match)),
    }
    program = compiler.program()
    specials: Table = {
        text.encode(): list(accumulate(len(token[ORTH].encode()) for token in tokens))
        for text, tokens in defaults.tokenizer_exceptions.items()
    }
    inert = unicode.table([_inert(program, patterns)])
    bare = Splitter(Rules(program, patterns, {}, {}, {}, 0, inert, ()))
    phrases = _phrases(bare, _second_pass_cases(program, patterns, specials))
    longest = max(map(len, phrases), default=0)
    return Rules(
        program, patterns, specials, *_trie(phrases), longest, inert, _exceptions(specials, inert)
    )


def _any_of(pieces: Iterable[str] | None, form: str) -> str:
    # spaCy's own functions for this also compile the result with `re`, which is slow.
    return "|".join(form.format(piece) for piece in pieces or () if piece.strip()) or _NEVER


def _source(bound_match: Any) -> tuple[str, int]:
    if bound_match is None:
        return _NEVER, 0
    return bound_match.__self__.pattern, bound_match.__self__.flags


def _inert(program: Program, patterns: dict[str, int]) -> str:
    """The inert characters of plain_words.pxd: no affix matches in a word of only these."""
    chars = re.sub("[A-Z]", "", unicode.in_category("L") + unicode.in_category("M"))
    if any(program.can_match_within(patterns[affix], chars) for affix in _AFFIXES):
        raise NotImplementedError("this version of spaCy has an affix that is made of letters")
    return chars


def _exceptions(specials: Table, inert: NDArray[np.bool_]) -> list[bytes]:
    """The first word of each special case that consists of plain words, and cuts or joins them.

    plain_words.pxd must not skip these words.
    """

    def is_plain(word: str) -> bool:
        return len(word) == 1 or all(inert[ord(char)] for char in word)

    return [
        words[0]
        for text, ends in specials.items()
        if (words := text.split()) and len(ends) + len(words) > 2
        if all(is_plain(word.decode()) for word in words)
    ]


def _second_pass_cases(program: Program, patterns: dict[str, int], specials: Table) -> list[bytes]:
    """The special cases that have a space or an affix."""
    texts = pa.array(list(specials), pa.large_string())
    chosen = np.array([b" " in text for text in specials], np.bool_)
    for affix in _AFFIXES:
        _, starts = find_all(program, patterns[affix], texts)
        chosen |= np.diff(starts) > 0
    return [text for text, wanted in zip(specials, chosen, strict=True) if wanted]


def _phrases(splitter: Splitter, cases: list[bytes]) -> list[list[bytes]]:
    """The tokens into which `splitter`, which knows no special cases, cuts each of the `cases`."""
    bounds, starts = splitter.tokens(pa.array(cases, pa.large_string()))
    rows = bounds.tolist()
    return [
        [text[start:end] for start, end in rows[first:last]]
        for text, (first, last) in zip(cases, pairwise(starts.tolist()), strict=True)
    ]


def _trie(phrases: list[list[bytes]]) -> tuple[Table, Table]:
    """The `words` and `steps` of phrases.pxd."""
    roles: dict[bytes, int] = defaultdict(int)
    for phrase in phrases:
        for i, token in enumerate(phrase):
            roles[token] |= _LEADS * (i < len(phrase) - 1) | _FOLLOWS * (i > 0)
    words = {token: number << 2 | role for number, (token, role) in enumerate(roles.items(), 1)}

    steps: dict[bytes, list[int]] = {}
    for phrase in phrases:
        step = [0, False]
        for token in phrase:
            key = struct.pack("=ii", step[0], words[token])
            step = steps.setdefault(key, [len(steps) + 1, False])
        step[1] = True
    return {token: [word] for token, word in words.items()}, dict(steps)
