"""Renders a run's summary and examples as one page that loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from daskdedup.methods.base import Method
from daskdedup.methods.examples import Examples
from daskdedup.methods.plans import Lookup
from daskdedup.report import items, wording
from daskdedup.report.charts import Curve, similarity_bands, size_bars
from daskdedup.report.excerpts import excerpt
from daskdedup.report.pairs import Pair, pairs

# A method may word each of these for itself.
CAPTIONS = {
    "removed": "A sample of the removed documents",
    "removed_aside": "",
    "passages": "The most repeated passages",
    "passages_aside": "",
    "unit": "piece",  # what an edit cuts
    "similarity": "",  # how it is measured
    "chance": "With these settings",  # which decide the chance of a match
}


class Findings(NamedTuple):
    """What a report needs of a step, besides its part of the summary."""

    method: Method
    examples: Examples
    position: Callable[[int], int]  # a document's row in the input


def render(summary: Mapping[str, Any], findings: Sequence[Findings]) -> str:
    templates = Environment(
        loader=PackageLoader("daskdedup.report"),
        autoescape=True,
        finalize=wording.harmless,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= wording.FILTERS
    style = files("daskdedup.report").joinpath("templates/page.css").read_text("utf-8")
    parts = zip(summary["configuration"], summary["steps"], findings, strict=True)
    return templates.get_template("page.html").render(
        summary=summary,
        steps=[_step(*part) for part in parts],
        stages=_stages(summary, findings),
        style=style,
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
    )


def _step(
    settings: Mapping[str, Any], counts: Mapping[str, Any], findings: Findings
) -> dict[str, Any]:
    method, examples, position = findings
    largest, sampled = pairs(examples, method)
    return {
        "name": method.name,
        "purpose": method.purpose,
        "captions": CAPTIONS | method.captions,
        "settings": _flat(settings),
        "counts": counts,
        "facts": wording.facts(counts, method),
        "bars": size_bars(counts.get("cluster_sizes", ())),
        "curve": method.match_chance and Curve(method.match_chance),
        "bands": similarity_bands(counts.get("similarities", ())),
        "least_similar": [Pair.of(each, method) for each in examples.least_similar],
        "largest": largest,
        "sampled": sampled,
        "removed": list(examples.removed),
        "passages": list(examples.passages),
        "edited": [(each, excerpt(each.stretches)) for each in examples.edited],
        "found": items.found(examples, method) if isinstance(method, Lookup) else [],
        "frequent": items.frequent(counts, method) if isinstance(method, Lookup) else [],
        "position": position,
    }


def _stages(summary: Mapping[str, Any], findings: Sequence[Findings]) -> list[tuple[str, float]]:
    stages = [
        (f"{step['method']}: {name}", step[key])
        for step, each in zip(summary["steps"], findings, strict=True)
        if not isinstance(each.method, Lookup)  # which works as the rows are written
        for name, key in (("read and sign", "seconds_signing"), ("find", "seconds_finding"))
    ]
    return [*stages, ("apply and write", summary["seconds_writing"])]


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= value if isinstance(value, dict) else {name: value}
    return flat
