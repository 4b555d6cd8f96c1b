"""Renders a run's summary and evidence as one page that loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from daskdedup.methods.base import Method
from daskdedup.methods.minhash import MinHash
from daskdedup.report import wording
from daskdedup.report.charts import Curve, size_bars
from daskdedup.report.evidence import Evidence
from daskdedup.report.pairs import pairs


class Findings(NamedTuple):
    """What a report needs of a step, besides its part of the summary."""

    method: Method
    evidence: Evidence
    position: Callable[[int], int]  # a document's row in the step's input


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
        stages=_stages(summary),
        style=style,
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
    )


def _step(
    settings: Mapping[str, Any], counts: Mapping[str, Any], findings: Findings
) -> dict[str, Any]:
    method, evidence, position = findings
    largest, sampled = pairs(evidence, method)
    return {
        "name": method.name,
        "settings": _flat(settings),
        "counts": counts,
        "facts": wording.facts(counts, settings["mark"]),
        "bars": size_bars(counts.get("cluster_sizes", ())),
        "curve": Curve(method.config) if isinstance(method, MinHash) else None,
        "largest": largest,
        "sampled": sampled,
        "indexed": list(evidence.indexed),
        "passages": list(evidence.passages),
        "edited": list(evidence.edited),
        "position": position,
    }


def _stages(summary: Mapping[str, Any]) -> list[tuple[str, float]]:
    stages = [
        (f"{step['method']}: {name}", step[key])
        for step in summary["steps"]
        for name, key in (("read and sign", "seconds_signing"), ("find", "seconds_finding"))
    ]
    return [*stages, ("apply and write", summary["seconds_writing"])]


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= value if isinstance(value, dict) else {name: value}
    return flat
