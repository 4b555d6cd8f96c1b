import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.util import get_lang_class

from _daskdedup.patterns.search import find_all
from daskdedup.text.languages.patterns.backtracking import BACKWARD, FORWARD, Compiler
from support.spacy_rules import fragments, in_bytes, per_text, strings


def compiled(pattern, flags=0, step=FORWARD):
    compiler = Compiler()
    root = compiler.add(pattern, flags, step=step)
    return compiler.program(), root


def assert_same_as_re(pattern, texts):
    found = per_text(find_all(*compiled(pattern.pattern, pattern.flags), strings(texts)))
    for text, matches in zip(texts, found, strict=True):
        assert matches == [in_bytes(text, *match.span()) for match in pattern.finditer(text)], text


def random_pattern(random, depth=3):
    def char():
        return random.choice(["a", "b", "é", "-", "[ab]", "[^a]", ".", r"\w", r"\d", r"[^\s1]"])

    def inner():
        return random_pattern(random, depth - 1)

    def repeat():
        return random.choice(["*", "+", "?", "{2}", "{1,3}", "{2,}"]) + random.choice(["", "?"])

    leaves = [char, char, lambda: char() + repeat(), lambda: random.choice(["^", "$", r"\b", ""])]
    nested = [
        lambda: inner() + inner(),
        lambda: f"({inner()}|{inner()}|{inner()})",
        lambda: f"(?:{inner()}{char()}){repeat()}",
        lambda: f"(?:{inner()})?",
        lambda: f"(?{random.choice('=!')}{inner()}{char()})",
        lambda: f"(?<{random.choice('=!')}{random.choice(['', '^', char()])}{char()})",
    ]
    return random.choice(nested if depth else leaves)()


def random_texts(random):
    return ["".join(random.choices("aaabbé-1 \n", k=random.randrange(10))) for _ in range(40)]


@given(st.randoms(use_true_random=True))
@settings(max_examples=3 * settings().max_examples)
def test_random_patterns_match_as_in_re(random):
    assert_same_as_re(re.compile(random_pattern(random)), random_texts(random))


@given(st.randoms(use_true_random=True))
def test_a_backward_pattern_finds_the_longest_match_at_the_end(random):
    pattern, texts = random_pattern(random), random_texts(random)
    found = per_text(find_all(*compiled(pattern, step=BACKWARD), strings(texts)))
    for text, matches in zip(texts, found, strict=True):
        match = re.search(rf"(?:{pattern})\Z", text)
        assert matches == ([in_bytes(text, *match.span())] if match else [])


@pytest.mark.parametrize("pattern", [r"\w+", r"\D+", r"\S+", "(?i)[a-zßσ]+", "(?i)[^kǆ]+", "(?i)s"])
def test_classes_hold_the_characters_that_they_do_in_re(pattern):
    text = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x20100), 0x10FFFF]))
    data = text.encode()
    (matches,) = per_text(find_all(*compiled(pattern), strings([text])))
    assert [data[start:end].decode() for start, end in matches] == re.findall(pattern, text)


@pytest.mark.parametrize("code", ["fr", "hu", "tr"])
def test_spacys_token_and_url_patterns_match_as_in_re(code):
    defaults, random = get_lang_class(code).Defaults, Random(0)
    texts = [text for group in fragments(code) for text in group]
    texts = random.sample(texts, min(len(texts), 3000))
    texts += [random.choice([str.upper, str.title, lambda s: s[:-1]])(text) for text in texts]
    for match in defaults.token_match, defaults.url_match:
        assert sum(map(bool, map(match, texts))) > 50
        assert_same_as_re(match.__self__, texts)


def test_a_pattern_that_takes_re_exponential_time_finishes():
    assert per_text(find_all(*compiled("(a+)+b"), strings(["a" * 200_000]))) == [[]]


@pytest.mark.parametrize("pattern", [r"(a)\1", "(a*)*", "(?m)^a", "(?i:a)", "(?>a)", r"\B"])
def test_what_cannot_be_matched_exactly_is_refused(pattern):
    with pytest.raises(NotImplementedError):
        compiled(pattern)


@pytest.mark.parametrize(
    ("pattern", "possible"),
    [("ab$", True), ("a-", False), ("(?<=-)a", False), ("a(?!-)", True), ("-|b+", True)],
)
def test_a_program_knows_whether_some_characters_can_make_a_match(pattern, possible):
    program, root = compiled(pattern)
    assert program.can_match_within(root, "ab") == possible
