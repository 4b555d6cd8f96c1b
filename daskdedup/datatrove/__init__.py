"""datatrove's deduplication steps on daskdedup's kernels, with the same arguments and output.

The steps are imported on first use, because this package also holds the four MinHash stages of the
command line (`stages` and `jobs`), which must work without datatrove. As in datatrove, a "rank" in
this package is the number of a task.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

_MODULES = {
    "MinhashDedupSignature": "daskdedup.datatrove.minhash",
    "MinhashDedupBuckets": "daskdedup.datatrove.minhash",
    "MinhashDedupCluster": "daskdedup.datatrove.minhash",
    "MinhashDedupFilter": "daskdedup.datatrove.minhash",
    "MinhashBuildIndex": "daskdedup.datatrove.minhash",
    "SentenceDedupSignature": "daskdedup.datatrove.sentences",
    "SentenceFindDedups": "daskdedup.datatrove.sentences",
    "SentenceDedupFilter": "daskdedup.datatrove.sentences",
    "SentenceDedupBuildIndex": "daskdedup.datatrove.sentences",
    "NGramsDecontFilter": "daskdedup.datatrove.decontaminate",
    # datatrove's own classes, so that one configuration serves its steps and ours.
    "MinhashConfig": "datatrove.pipeline.dedup.minhash",
    "SentDedupConfig": "datatrove.pipeline.dedup.sentence_dedup",
    "NGramsDecontConfig": "datatrove.pipeline.decont.n_grams",
    "HashConfig": "datatrove.utils.hashing",
    "TextNormConfig": "datatrove.utils.text",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if find_spec("datatrove") is None:
        raise ModuleNotFoundError(
            f"{name} needs datatrove. Run: pip install 'daskdedup[datatrove]'", name="datatrove"
        )
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
