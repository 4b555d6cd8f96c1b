"""A benchmark's item as the page shows it: beside the passage of a document that holds it."""

from typing import NamedTuple, Self

from daskdedup.methods.core.examples import Example, Leak
from daskdedup.report.excerpts import CONTEXT_CHARS, ShownText, excerpt
from daskdedup.wording import clip


class FoundItem(NamedTuple):
    document: Example
    leak: Leak
    item: list[ShownText]
    around: list[ShownText]  # the passage that holds it, and some of the text before and after it

    @classmethod
    def of(cls, example: Example) -> Self:
        leak, text = example.leak, example.text
        assert leak
        held = text[leak.start : leak.stop].rstrip()
        before = clip(text[: leak.start][::-1], CONTEXT_CHARS)[::-1]
        after = clip(text[leak.start + len(held) :], CONTEXT_CHARS)
        around = excerpt([(before, before), ("", held), (after, after)]).right
        return cls(example, leak, excerpt([(leak.item_text, "")]).left, around)
