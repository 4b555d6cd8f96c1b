"""The normalisation that comes before hashing, on its own."""

from typing import Any

import pyarrow as pa

from daskdedup.config import TextNormConfig
from daskdedup.keywords import keywords
from daskdedup.memory.containers import Texts, container_of
from daskdedup.memory.options import Arguments, thread_count
from daskdedup.methods.core.documents import Documents
from daskdedup.options import resolve
from daskdedup.text.normalize import simplify


@keywords(meanings=Arguments)
def simplify_text(texts: Texts, config: Any = None, *, threads: int | None = None) -> Texts:
    """Normalise each text as datatrove's `simplify_text` does, with the TextNormConfig `config`."""
    resolved = resolve(TextNormConfig, config)

    def edit(documents: Documents) -> pa.LargeStringArray:
        return documents.with_nulls(simplify(documents.texts, resolved))

    return container_of(texts, thread_count(threads)).edit(edit)
