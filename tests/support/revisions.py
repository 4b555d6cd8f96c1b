"""Corpora of many versions of one page."""

import random
from string import ascii_lowercase


def page(seed, words=200):
    return " ".join(_words(random.Random(seed), words))


def _words(rng, count):
    return ["".join(rng.choices(ascii_lowercase, k=6)) for _ in range(count)]


def _edited(rng, words):
    place = rng.randrange(len(words))
    return [*words[:place], *_words(rng, 1), *words[place + 1 :]]


def variants(count, words=400):
    """An older version that is just similar enough to a page, and then variants of that page."""
    rng = random.Random(1)
    current = _words(rng, words)
    older = current[: words * 83 // 100] + _words(rng, words * 17 // 100)
    return list(map(" ".join, [older, *(_edited(rng, current) for _ in range(count - 1))]))


def edit_history(count, words=400, recent=40):
    """Each revision changes one word of one of the `recent` ones before it."""
    return list(map(" ".join, revisions(count, words, recent)))


def chain(count, words=200):
    """Each revision changes one word of the one before."""
    return edit_history(count, words, recent=1)


def revisions(count, words, recent):
    """Yield the words of each revision of `edit_history`."""
    rng = random.Random(recent)
    latest = [_words(rng, words)]
    for _ in range(count):
        yield latest[-1]
        latest = [*latest, _edited(rng, rng.choice(latest))][-recent:]
