"""Turns documents with texts into key rows."""

import numpy as np

from _daskdedup.vectors.units import LENGTH, quantize
from daskdedup.methods.core.documents import Documents, Rows, map_on_threads
from daskdedup.methods.core.parts import part_texts
from daskdedup.methods.semantic.guards import essentials, word_sets
from daskdedup.methods.semantic.rows import key_rows
from daskdedup.text.embedding.embedder import Embedder, Embeddings

TEXTS_AT_ONCE = 32  # that one thread embeds


def text_key_rows(documents: Documents, embedder: Embedder, threads: int) -> Rows:
    """The key rows of the documents that have any words.

    A text that the model does not know can match only its copies. It gets its digest as its group,
    and a vector that lies along the first axis.
    """
    sums, unknown = _embed(documents, embedder, threads)
    vectors = quantize(sums)
    vectors[unknown] = 0
    vectors[unknown, 0] = LENGTH
    groups = np.where(unknown, documents.digests()[:, 1], essentials(documents.texts, embedder))
    return key_rows(documents, groups, word_sets(documents.texts), vectors)


def _embed(documents: Documents, embedder: Embedder, threads: int) -> Embeddings:
    """The sum of the vectors of each document's parts, and whether any of them is unknown.

    All parts weigh the same. Otherwise a long passage would hide that its questions differ.
    """
    encoded = (part_texts(documents) if documents.fields else documents.texts).dictionary_encode()
    texts, places = encoded.dictionary, encoded.indices.to_numpy()
    slices = [texts[i : i + TEXTS_AT_ONCE] for i in range(0, len(texts) or 1, TEXTS_AT_ONCE)]
    embedded = map_on_threads(embedder.embed, slices, threads)
    vectors, unknown = (np.concatenate(each) for each in zip(*embedded, strict=True))
    parts = places.reshape(len(documents), 2 * len(documents.fields) + 1).T
    return Embeddings(np.asarray(sum(vectors[each] for each in parts)), unknown[parts].any(axis=0))
