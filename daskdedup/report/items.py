"""Benchmark items as the page shows them: beside a passage, or among those found most often."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from daskdedup.methods.benchmarks import Passage
from daskdedup.methods.examples import PASSAGE_CHARS, Example, Examples
from daskdedup.methods.plans import Lookup
from daskdedup.report.excerpts import CONTEXT_CHARS, Span, excerpt
from daskdedup.wording import clip


class Found(NamedTuple):
    document: Example
    passage: Passage
    item: list[Span]
    around: list[Span]  # the passage, and some of what surrounds it


def found(examples: Examples, method: Lookup[Any]) -> list[Found]:
    def show(example: Example) -> Found:
        benchmark, item, _, start, stop = passage = method.passage(example)
        held = example.text[start:stop].rstrip()
        before = clip(example.text[:start][::-1], CONTEXT_CHARS)[::-1]
        after = clip(example.text[start + len(held) :], CONTEXT_CHARS)
        around = excerpt([(before, before), ("", held), (after, after)]).right
        return Found(example, passage, excerpt([(benchmark.text(item), "")]).left, around)

    return list(map(show, examples.found))


def frequent(counts: Mapping[str, Any], method: Lookup[Any]) -> list[dict[str, Any]]:
    """The summary's items that are in several documents, with their texts."""
    benchmarks = {each.name: each for each in method.loaded}
    return [
        each | {"text": clip(benchmarks[each["benchmark"]].text(each["item"]), PASSAGE_CHARS)}
        for each in counts["frequent_items"]
        if each["documents"] > 1
    ]
