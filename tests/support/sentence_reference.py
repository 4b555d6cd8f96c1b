"""datatrove's three sentence stages, run as one task on a list of texts."""

from dataclasses import asdict
from tempfile import TemporaryDirectory

from datatrove.data import Document
from datatrove.pipeline.dedup import sentence_dedup as stages
from datatrove.utils.hashing import HashConfig
from datatrove.utils.logging import logger
from datatrove.utils.text import TextNormConfig

from daskdedup.config import SentDedupConfig
from daskdedup.options import resolve

logger.disable("datatrove")


def datatrove_config(**options):
    """datatrove's SentDedupConfig, from keywords that may name nested fields."""
    fields = asdict(resolve(SentDedupConfig, **options))
    fields["norm_config"] = TextNormConfig(**fields["norm_config"])
    fields["hash_config"] = HashConfig(**fields["hash_config"])
    return stages.SentDedupConfig(**fields)


def sentence_dedup(texts, language="eng", **options):
    """Each text as datatrove leaves it, or None if it is dropped."""
    config = datatrove_config(**options)
    documents = [Document(text, str(number)) for number, text in enumerate(texts)]
    with TemporaryDirectory() as keys, TemporaryDirectory() as verdicts:
        stages.SentenceDedupSignature(keys, config=config, language=language).run(documents)
        stages.SentenceFindDedups(keys, verdicts, config=config).run()
        kept = stages.SentenceDedupFilter(verdicts, config, language=language).run(documents)
        left = {document.id: document.text for document in kept}
    return [left.get(document.id) for document in documents]
