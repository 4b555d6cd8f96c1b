"""Text that exercises a language's rules in spaCy, and datatrove's answers in our terms."""

from functools import cache
from itertools import pairwise
from random import Random
from re import _parser

import pyarrow as pa
from datatrove.utils.word_tokenizers import SpaCyTokenizer
from spacy.util import get_lang_class

from daskdedup.text.languages.table import languages

CODES = sorted(
    {language.arg for language in languages().values() if language.tokenizer == "SpaCyTokenizer"}
    - {"ja", "th", "vi", "zh"}
)


def strings(texts):
    return pa.array(texts, pa.large_string())


def per_text(result):
    """The rows of a kernel's result, as a list for each text."""
    rows, starts = result
    rows = rows.tolist()
    return [rows[first:last] for first, last in pairwise(starts)]


def in_bytes(text, *positions):
    return [len(text[:position].encode()) for position in positions]


@cache
def datatrove_tokenizer(code):
    return SpaCyTokenizer(code)


def assert_same_as_datatrove(tokenizer, code, texts):
    theirs, batch = datatrove_tokenizer(code), strings(texts)
    ours = zip(
        per_text(tokenizer.words(batch)),
        tokenizer.count_words(batch, 7),
        per_text(tokenizer.sentences(batch)),
        per_text(tokenizer.spans(batch)),
        strict=True,
    )
    for text, (words, count, sentences, ends) in zip(texts, ours, strict=True):
        assert words == [f"{word} " for word in theirs.word_tokenize(text)], text
        assert count == min(len(words), 7), text
        assert sentences == theirs.sent_tokenize(text), text
        assert ends == in_bytes(text, *(end for _, end in theirs.span_tokenize(text))), text


def near_match(parsed, random):
    """Text that a parsed pattern is likely to match, with what its lookarounds ask for or bar."""
    return "".join(_spell(str(operator), argument, random) for operator, argument in parsed)


def _spell(operator, argument, random):
    match operator:
        case "LITERAL":
            return chr(argument)
        case "RANGE":
            return chr(random.choice([*argument, random.randint(*argument)]))
        case "IN":
            return near_match([random.choice(argument[: random.choice([2, None])])], random)
        case "CATEGORY" | "ANY" | "NOT_LITERAL":
            return random.choice("0123456789٣" if "DIGIT" in str(argument) else "aZ0é_.:/@")
        case "BRANCH":
            return near_match(random.choice(argument[1]), random)
        case "MAX_REPEAT" | "MIN_REPEAT":
            least, most, body = argument
            count = random.randint(least, min(most, least + 2))
            return "".join(near_match(body, random) for _ in range(count))
        case "SUBPATTERN" | "ASSERT" | "ASSERT_NOT" if (
            operator != "ASSERT_NOT" or random.random() < 0.3
        ):
            return near_match(argument[-1], random)
    return ""


@cache
def _near_matches(pattern, count):
    parsed, random = _parser.parse(pattern), Random(pattern)
    found = {near_match(parsed, random) for _ in range(count)}
    return {text.encode(errors="ignore").decode() for text in found}


@cache
def fragments(code):
    """Groups of strings: what the language's patterns match, and its special cases."""
    defaults = get_lang_class(code).Defaults
    groups = [
        {text for piece in pieces for text in _near_matches(piece, 30)}
        for pieces in (defaults.prefixes, defaults.suffixes, defaults.infixes)
    ]
    for match in filter(None, [defaults.token_match, defaults.url_match]):
        groups.append(_near_matches(match.__self__.pattern, 300))
    cases = set(defaults.tokenizer_exceptions)
    groups += cases, {case for case in cases if " " in case}
    groups.append({word for case in cases for word in case.replace(".", " ").lower().split()})
    return [sorted(group) for group in groups if group]
