"""The normalisation that comes before hashing, on its own."""

from typing import Any

import pyarrow as pa

from daskdedup.config import TextNormConfig, keywords, resolve
from daskdedup.memory.batch import Texts, batch_of
from daskdedup.memory.options import thread_count
from daskdedup.methods.documents import Documents
from daskdedup.text.normalize import simplify


@keywords()
def simplify_text(texts: Texts, config: Any = None, *, threads: int | None = None) -> Texts:
    """datatrove's `simplify_text` of each text, under a TextNormConfig."""
    resolved = resolve(TextNormConfig, config)

    def edit(documents: Documents) -> pa.LargeStringArray:
        return documents.with_nulls(simplify(documents.texts, resolved))

    return batch_of(texts, thread_count(threads)).edit(edit)
