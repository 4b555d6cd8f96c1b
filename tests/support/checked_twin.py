"""The similarity of the checked rule, in plain Python, for text with spaces."""

from support.words_twin import normalized


def shingles(text, n=5):
    words = normalized(text or "").split()
    return {tuple(words[i : i + n]) for i in range(len(words) - n + 1)}


def similarity(a, b, n=5):
    """A text without a shingle is like its identical copies alone."""
    ours, theirs = shingles(a, n), shingles(b, n)
    return len(ours & theirs) / len(ours | theirs) if ours and theirs else float(bool(a) and a == b)
