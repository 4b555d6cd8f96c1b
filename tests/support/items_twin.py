"""The rule of `decontaminate`, written the slow and obvious way, on lists of words."""


def runs_of(words, n):
    return [tuple(words[i : i + n]) for i in range(len(words) - n + 1)]


def words_in(runs, wanted, n):
    return {i + j for i, run in enumerate(runs) if run in wanted for j in range(n)}


def overlaps(items, document, n=5, min_overlap=0.7, count_boilerplate=False):
    """The overlap of each item of one benchmark that the document holds, by its first row."""
    distinct = {items.index(item): runs_of(item, n) for item in items if len(item) >= n}
    found = {}
    for row, runs in distinct.items():
        item, own = items[row], set()
        for run in runs:
            holders = [other for other, theirs in distinct.items() if run in theirs]
            if len(holders) < 3 or (count_boilerplate and row in holders[:2]):
                own.add(run)
        size = len(words_in(runs, own, n))
        if size <= (12 if min_overlap else 0):
            overlap = float(tuple(item) in runs_of(document, len(item)))
        else:
            stretches = (document[i : i + 3 * len(item)] for i in range(len(document) + 1))
            shared = (own.intersection(runs_of(each, n)) for each in stretches)
            overlap = max(len(words_in(runs, each, n)) for each in shared) / size
        if overlap and overlap >= min_overlap:
            found[row] = overlap
    return found
