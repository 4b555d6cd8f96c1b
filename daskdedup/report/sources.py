"""Short names for a job's inputs, its other corpora and its indexes."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from glob import has_magic
from typing import Any


def short_names(paths: Collection[str]) -> dict[str, str]:
    """For each path or URL, the fewest of its last parts that no other one ends in.

    A glob keeps the folder that it starts in.
    """
    parts = {path: path.rstrip("/").split("/") for path in paths}
    endings = Counter(tuple(each[i:]) for each in parts.values() for i in range(len(each)))

    def short(own: list[str]) -> str:
        last = next((i - 1 for i, part in enumerate(own) if has_magic(part)), len(own) - 1)
        start = next((i for i in range(last, 0, -1) if endings[tuple(own[i:])] == 1), 0)
        return "/".join(own[start:])

    return {path: short(own) for path, own in parts.items()}


def with_short_names(steps: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The summary's `steps` with short names in `removed_by_input`, the same in every step."""
    rows = [row for step in steps for row in step.get("removed_by_input", ())]
    names = short_names({row[side] for row in rows for side in ("input", "match")})

    def shortened(step: Mapping[str, Any]) -> dict[str, Any]:
        own = step.get("removed_by_input", ())
        renamed = [
            row | {"input": names[row["input"]], "match": names[row["match"]]} for row in own
        ]
        return {**step, "removed_by_input": renamed} if renamed else dict(step)

    return list(map(shortened, steps))
