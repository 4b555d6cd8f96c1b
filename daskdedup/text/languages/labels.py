"""From a language label, as fastText or BCP 47 write it, to one of datatrove's codes."""

import re
from functools import lru_cache

from daskdedup.errors import OptionError, did_you_mean
from daskdedup.text.languages.table import ambiguity, by_code, names

MAX_CHARS = 40  # the most characters of a label that a message shows

# The values of `ambiguous_codes`, for codes such as "zh" to which datatrove gives an unusual
# script.
USUAL, REFUSE, DATATROVE = READINGS = "usual", "refuse", "datatrove"

# A BCP 47 tag or a label of fastText. Only its language and its script affect the tokenizer.
_TAG = re.compile(
    r"(?:__label__)?(?P<language>[a-z]{2,3})(?:[-_][a-z]{3})?(?:[-_](?P<script>[a-z]{4}))?"
    r"(?:[-_](?:[a-z]{2}|[0-9]{3})(?:[-_][a-z0-9]{1,8})*)?"
)

# Subtags in common use that datatrove's table has under another name.
_LANGUAGES = {
    "bh": "bho",
    "in": "id",
    "iw": "he",
    "ji": "yi",
    "jw": "jv",
    "mo": "ro",
    "pes": "fas",
    "prs": "fas",
    "tgl": "fil",
    "tl": "fil",
}
_SCRIPTS = {"aran": "Arab", "hans": "Hani", "hant": "Hani", "kore": "Hang"}


class AmbiguousCodeError(OptionError):
    """A code usually means another script than in datatrove, and the user has chosen neither."""


def code_of(label: str, ambiguous_codes: str = USUAL) -> str:
    """The unambiguous code that `label` stands for. Otherwise it raises, and suggests a code."""
    known = label in by_code()
    code = label if known else None if ambiguous_codes == DATATROVE else _respelled(label)
    if code is None:
        shown = label[:MAX_CHARS]
        raise OptionError(f"Language {shown!r} doesn't have a tokenizer assigned.{_hint(shown)}")
    if not (readings := ambiguity(code)):
        return code
    if ambiguous_codes == REFUSE:
        raise AmbiguousCodeError(
            f"Language {label[:MAX_CHARS]!r} is ambiguous. Use {readings[0]!r}, which you probably "
            f"mean, or {readings[1]!r}, which is how datatrove reads {code!r}."
        )
    return readings[0] if ambiguous_codes == USUAL else readings[1]


def _respelled(label: str) -> str | None:
    if not (tag := _TAG.fullmatch(label.strip().lower())):
        return None
    code = _LANGUAGES.get(tag["language"], tag["language"])
    if script := tag["script"]:
        code += f"_{_SCRIPTS.get(script, script.title())}"
    return code if code in by_code() else None


@lru_cache(maxsize=4096)  # a column's labels come again in every batch
def _hint(label: str) -> str:
    """A sentence that suggests codes for a language's name, another spelling or a typing error."""
    first = re.split("[-_ ]", label.strip().lower())[0]
    guesses = [code for code, name in names().items() if first in name.lower().split()]
    guesses += filter(None, [_respelled(label) or _respelled(first)])
    if guesses:
        clear = dict.fromkeys((ambiguity(guess) or [guess])[0] for guess in guesses[:3])
        return f" Did you mean {' or '.join(map(repr, clear))}?"
    near = did_you_mean(label, (code for code in by_code() if not ambiguity(code)))
    return near or " `daskdedup languages` lists the codes."
