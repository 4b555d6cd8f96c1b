"""The rule of `decontaminate`, written the slow and obvious way.

A text is a tuple of tokens, a column's cell and a document are lists of texts, and a row is a list
of cells. Weights are in sixths of a word.
"""

import unicodedata
from functools import cache, lru_cache

import regex

HALF = r"[\p{Han}\p{S}()\[\]{}+*/%#\u0338]"
THIRD = r"[[\p{Hiragana}\p{Thai}]&&\p{L}]"
LETTER = r"[\p{L}--\p{Han}--\p{Hiragana}--\p{Thai}]"
MARKS = r"[\p{M}--\u0338]*"
MINUS = rf"(?<!{LETTER}{MARKS}{LETTER}{MARKS})-(?= *[\d(\[{{])"
TOKEN = regex.compile(
    rf"(?:{LETTER}{MARKS})+|(?:\d{MARKS})+|(?:(?![$`|~]){HALF}|{THIRD}|{MINUS}){MARKS}", regex.V1
)


def tokens(text):
    """For text in Latin, Devanagari, Han, Hiragana and Thai."""
    return tuple(TOKEN.findall(unicodedata.normalize("NFKC", text).casefold()))


@cache
def weight_of(token):
    if regex.match(THIRD, token, regex.V1):
        return 2
    return 3 if regex.match(f"{HALF}|-", token, regex.V1) else 6


def weight(text):
    return sum(map(weight_of, text))


@lru_cache(1000)
def runs_of(text, n):
    return [text[i : i + n] for i in range(len(text) - n + 1)]


@lru_cache(1000)
def weight_in(text, wanted, n):
    """The weight of the tokens that lie in any of the `wanted` runs."""
    places = {i + j for i, run in enumerate(runs_of(text, n)) if run in wanted for j in range(n)}
    return weight(text[i] for i in places)


class Part:
    def __init__(self, text, column, rows, all_rows, rule):
        """`column` has the distinct texts of its column, and `rows` of `all_rows` have this one."""
        self.text, self.rule, n = text, rule, rule.n_grams
        self.runs = set()
        for run in runs_of(text, n):
            holders = [other for other in column if run in runs_of(other, n)]
            if len(holders) < 3 or (rule.count_boilerplate and text in holders[:2]):
                self.runs.add(run)
        self.own = weight_in(text, frozenset(self.runs), n) if len(text) >= n else weight(text)
        self.if_whole = self.own + (weight(text) - self.own) // 3
        inside = sum(text in runs_of(other, len(text)) for other in column) > 2 and not self.own
        stock = inside or rows > 100 or rows > max(20, all_rows / 2)
        if len(text) < n if rule.any_run else stock:
            self.runs, self.own, self.if_whole = set(), 0, 0

    def copies(self, text):
        """Presences, as `(start, stop, weight found, whether it is whole)`."""
        size = len(self.text)
        places = (i for i, each in enumerate(runs_of(text, size)) if each == self.text)
        return [(i, i + size, self.if_whole, True) for i in places]

    def presences(self, turns):
        text, n, rule = sum(turns, ()), self.rule.n_grams, self.rule
        if not self.if_whole:
            return []
        if len(self.text) < n:
            starts = [len(sum(turns[:i], ())) for i, turn in enumerate(turns) if turn == self.text]
            return [each for each in self.copies(text) if each[0] in starts]
        if self.own < max(rule.needed.without_question, 1) and self.copies(text):
            return self.copies(text)
        hits = [i for i, run in enumerate(runs_of(text, n)) if run in self.runs]
        if not hits:
            return []
        reach = rule.stretch * len(self.text) - n
        stretches = [(min(i for i in hits if last - i <= reach), last + n) for last in hits]
        start, stop = max(stretches, key=lambda each: self.weight_found(text[slice(*each)]))
        found = self.weight_found(text[start:stop])
        enough = found / self.own >= rule.min_overlap or self.has_excerpt(text)
        return [(start, stop, found, False)] if enough else []

    def weight_found(self, stretch):
        n = self.rule.n_grams
        shared = frozenset(self.runs.intersection(runs_of(stretch, n)))
        return min(weight_in(self.text, shared, n), weight_in(stretch, shared, n))

    def has_excerpt(self, text):
        """Whether `text` has enough in a row, in runs that are its own and are new in the part."""
        runs, n = runs_of(self.text, self.rule.n_grams), self.rule.n_grams
        for first in range(len(runs)):
            for last in range(first, len(runs)):
                if runs[last] not in self.runs or runs.index(runs[last]) != last:
                    break
                excerpt = self.text[first : last + n]
                if weight(excerpt) >= self.rule.in_a_row and excerpt in runs_of(text, len(excerpt)):
                    return True
        return False


def items_of(rows, rule):
    """Each row's parts, and the order in which the table has all parts."""
    rows = [[(c, text) for c, cell in enumerate(row) for text in cell if text] for row in rows]
    order = sorted(dict.fromkeys(key for row in rows for key in row), key=lambda key: key[0])
    rows = [
        [key for i, key in enumerate(row) if key[1] not in [t for _, t in row[:i]]] for row in rows
    ]
    order = [key for key in order if any(key in row for row in rows)]
    parts = {}
    for key in order:
        column = [text for c, text in order if c == key[0]]
        parts[key] = Part(key[1], column, sum(key in row for row in rows), len(rows), rule)
        parts[key].column = key[0]
    return [[parts[key] for key in row] for row in rows], list(parts.values())


def questions_of(item, asking):
    firsts = {part.column: part for part in reversed(item)}
    return [item[0], *(part for column, part in firsts.items() if column in asking)]


def overlaps(rows, documents, rule, asking):
    """For each document, the overlap of each row found. `asking` names columns of questions."""
    items, parts = items_of(rows, rule)
    for turns in documents:
        present, found = {part: part.presences(turns) for part in parts}, {}
        for part, presences in present.items():
            for anchor in presences:
                for row, item in enumerate(items):
                    if part in item and row not in found:
                        near = [
                            anchor if each is part else beside(anchor, each, present, turns)
                            for each in item
                        ]
                        if share := overlap(item, questions_of(item, asking), near, turns, rule):
                            found[row] = share
        yield found


def beside(anchor, part, present, turns):
    indexed = part.if_whole and len(part.text) >= part.rule.n_grams
    for each in present[part] if indexed else part.copies(sum(turns, ())):
        near = max(each[0] - anchor[1], anchor[0] - each[1]) <= part.rule.near
        if near and not anchor[0] <= each[0] < each[1] <= anchor[1]:
            return each
    return None


def needed_with(question, turns, rule):
    start, _, found, is_whole = question
    if not (is_whole and found):
        return rule.needed.with_question
    room = weight([turn for turn in turns for _ in turn][start])
    short = found >= rule.needed.in_short_turn and room <= rule.short_turn
    return rule.needed.in_short_turn if short else rule.needed.whole_question


def overlap(item, questions, presences, turns, rule):
    """The share of the item that is there, or 0 if it is not enough."""
    pairs = list(zip(item, presences, strict=True))
    sizes = [part.if_whole if each and each[3] else part.own for part, each in pairs]
    needed = [needed_with(each, turns, rule) for part, each in pairs if each and part in questions]
    needed = min([rule.needed.without_question, *needed])
    if sum(size for size, each in zip(sizes, presences, strict=True) if each) < needed:
        return 0
    return sum(each[2] for each in presences if each) / sum(sizes)
