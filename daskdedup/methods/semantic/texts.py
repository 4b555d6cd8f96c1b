"""Turns documents with texts into key rows."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.vectors.units import LENGTH, quantize
from daskdedup.methods.core.documents import Documents, Rows, digest_rows, map_on_threads
from daskdedup.methods.core.parts import TEXT, part_texts
from daskdedup.methods.semantic.guards import essentials, guards_of
from daskdedup.methods.semantic.rows import key_rows
from daskdedup.text.embedding.embedder import Embedder, Embeddings

TEXTS_AT_ONCE = 32  # that one thread embeds


def text_key_rows(
    documents: Documents, parts: Sequence[int], embedder: Embedder, threads: int
) -> Rows:
    """The key rows of the documents that have any words, with the vectors of these `parts`.

    A text that the model does not know can match only its copies. It gets its digest as its group,
    and a vector that lies along the first axis.
    """
    texts, places = _distinct_parts(documents, parts)
    embedded = _embed(texts, embedder, threads)
    padded = np.pad(embedded.vectors, [(0, 0), (0, -embedder.dimensions % 4)])  # as `quantize` does
    vectors = quantize(padded[places].reshape(len(documents), len(parts) * padded.shape[1]))
    unknown = embedded.unknown[places].any(axis=1)
    vectors[unknown] = 0
    vectors[unknown, 0] = LENGTH
    groups = digest_rows(essentials(texts, embedder)[places], np.arange(len(documents) + 1))[:, 0]
    groups = np.where(unknown, documents.digests()[:, 1], groups)
    return key_rows(documents, groups, guards_of(texts)[places].view(np.uint64), vectors)


def _distinct_parts(
    documents: Documents, parts: Sequence[int]
) -> tuple[pa.LargeStringArray, NDArray[np.intp]]:
    """The distinct texts of these `parts`, and for each document its parts' positions among them.

    A part that the documents do not have is empty. That happens if `against` has other columns.
    """
    own = part_texts(documents) if documents.fields else documents.texts
    width = 2 * len(documents.fields) + 1
    places = np.arange(len(documents))[:, np.newaxis] * width + parts
    places[:, np.array(parts) >= width] = len(own)
    encoded = pa.concat_arrays([own, pa.array([""], TEXT)]).take(places.ravel()).dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy().reshape(places.shape)


def _embed(texts: pa.LargeStringArray, embedder: Embedder, threads: int) -> Embeddings:
    slices = [texts[i : i + TEXTS_AT_ONCE] for i in range(0, len(texts) or 1, TEXTS_AT_ONCE)]
    embedded = map_on_threads(embedder.embed, slices, threads)
    return Embeddings(*(np.concatenate(each) for each in zip(*embedded, strict=True)))
