"""The installed datatrove's answers."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from datatrove.data import Document
from datatrove.pipeline.dedup import minhash as stages
from datatrove.utils.hashing import HashConfig
from datatrove.utils.logging import logger
from datatrove.utils.text import TextNormConfig

from daskdedup.config import MinhashConfig
from daskdedup.options import resolve

logger.disable("datatrove")


def minhash_config(**options):
    """datatrove's config from our keywords, which include those of the nested configs."""
    fields = asdict(resolve(MinhashConfig, **options))
    fields["norm_config"] = TextNormConfig(**fields["norm_config"])
    fields["hash_config"] = HashConfig(**fields["hash_config"])
    return stages.MinhashConfig(**fields)


def as_documents(texts):
    return [Document(text or "", str(i)) for i, text in enumerate(texts)]


def signatures(texts, language="eng", **options):
    """A flat list of hashes for each text, or None if it has no shingle."""
    step = stages.MinhashDedupSignature("memory://unused", minhash_config(**options), language)
    shingles = (step.get_shingles(text or "") for text in texts)
    return [
        np.ravel(np.uint64(step.get_signature(x))).tolist() if x.size else None for x in shingles
    ]


def minhash_stages(texts, folder, language="eng", index=None, **options):
    """Run the four stages as one task in `folder`, against the texts of `index` if given.

    Returns three lists: keep, cluster ids and cluster sizes.
    """
    config = minhash_config(**options)

    def sign_and_pair(texts, name, **arguments):
        signed, paired = f"{folder}/{name}signatures", f"{folder}/{name}pairs"
        stages.MinhashDedupSignature(signed, config, language).run(as_documents(texts))
        step = stages.MinhashDedupBuckets(signed, paired, f"{folder}/index", config, **arguments)
        for bucket in range(config.num_buckets):
            step.run(None, bucket, config.num_buckets)

    Path(folder, "index").mkdir()
    if index is not None:
        sign_and_pair(index, "earlier-", create_index_name="earlier")
    sign_and_pair(texts, "", only_dedup_in_index=False)
    stages.MinhashDedupCluster(f"{folder}/pairs", f"{folder}/clusters", config, True, True).run()
    documents = as_documents(texts)
    last = stages.MinhashDedupFilter(f"{folder}/clusters", None, True, True)
    kept = {document.id for document in last.run(documents)}
    return (
        [document.id in kept for document in documents],
        [document.metadata.get("minhash_cluster_id", -1) for document in documents],
        [document.metadata.get("minhash_cluster_size", 1) for document in documents],
    )


def minhash(texts, **options):
    """Whether datatrove keeps each text, its cluster's id and its cluster's size."""
    with TemporaryDirectory() as folder:
        return minhash_stages(texts, folder, **options)
