"""Renders a run's summary and examples as one page that loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from daskdedup.methods import METHODS
from daskdedup.methods.core.examples import PASSAGE_CHARS, Examples
from daskdedup.methods.minhash.bands import match_chance
from daskdedup.report import filters
from daskdedup.report.charts import Curve, similarity_bands, size_bars
from daskdedup.report.excerpts import excerpt
from daskdedup.report.items import FoundItem
from daskdedup.report.pairs import Pair, pairs
from daskdedup.report.sources import with_short_names
from daskdedup.report.steps import Data, captions, facts
from daskdedup.wording import clip


class Findings(NamedTuple):
    """What a report needs of a step, besides its part of the summary."""

    examples: Examples
    position: Callable[[int], int]  # from a document's number to its row in the input
    item_texts: Sequence[str]  # of the step's `frequent_items`
    has_own_pass: bool
    captions: Mapping[str, str]  # those that a method from outside the package brings with it


def render(summary: Mapping[str, Any], findings: Sequence[Findings]) -> str:
    templates = Environment(
        loader=PackageLoader("daskdedup.report"),
        autoescape=True,
        finalize=filters.harmless,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= filters.FILTERS
    style = files("daskdedup.report").joinpath("templates/page.css").read_text("utf-8")
    parts = zip(summary["configuration"], with_short_names(summary["steps"]), findings, strict=True)
    return templates.get_template("page.html").render(
        summary=summary,
        steps=[_step(*part) for part in parts],
        stages=_stages(summary, findings),
        style=style,
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
    )


def _step(settings: Data, counts: Data, findings: Findings) -> dict[str, Any]:
    examples = findings.examples
    largest, sampled = pairs(examples)
    items = zip(counts.get("frequent_items", ()), findings.item_texts, strict=True)
    return {
        "name": settings["method"],
        "purpose": METHODS[settings["method"]].purpose,
        "captions": {**captions(settings), **findings.captions},
        "settings": _flat(settings),
        "counts": counts,
        "facts": facts(settings, counts),
        "bars": size_bars(counts.get("cluster_sizes", ())),
        "curve": _curve(settings),
        "bands": similarity_bands(counts.get("similarities", ())),
        "least_similar": list(map(Pair.of, examples.least_similar)),
        "largest": largest,
        "sampled": sampled,
        "removed": list(examples.removed),
        "passages": list(examples.passages),
        "edited": [(each, excerpt(each.stretches)) for each in examples.edited],
        "found": list(map(FoundItem.of, examples.found)),
        "frequent": [
            item | {"text": clip(text, PASSAGE_CHARS)}
            for item, text in items
            if item["documents"] > 1
        ],
        "position": findings.position,
    }


def _curve(settings: Data) -> Curve | None:
    """The chance of a match against similarity, for MinHash without `verify`."""
    if settings["method"] != "minhash" or settings["verify"]:
        return None
    bands = {name: settings[name] for name in ("num_buckets", "hashes_per_bucket")}
    return Curve(partial(match_chance, **bands))


def _stages(summary: Mapping[str, Any], findings: Sequence[Findings]) -> list[tuple[str, float]]:
    stages = [
        (f"{step['method']}: {name}", step[key])
        for step, each in zip(summary["steps"], findings, strict=True)
        if each.has_own_pass
        for name, key in (("read and sign", "seconds_signing"), ("find", "seconds_finding"))
    ]
    return [*stages, ("apply and write", summary["seconds_writing"])]


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= value if isinstance(value, dict) else {name: value}
    return flat
