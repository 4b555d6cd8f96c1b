"""The parts of a row, which must each be similar for two rows to match.

core/parts.py says what the parts are.

The features of a row with parts are one list, which ext/_daskdedup/sketches/parts.pxd describes.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from _daskdedup.sketches.sets import distinct
from _daskdedup.sketches.shingles import shingle
from daskdedup.methods.core.documents import Documents, Mask, digest_rows
from daskdedup.methods.core.lists import Ragged
from daskdedup.methods.core.parts import owners_of, part_texts
from daskdedup.methods.minhash.signing import Signer

HAS_PARTS = 2**64 - 1  # starts a list that holds several


def have_parts(documents: Documents) -> Mask:
    """Whether each document is more than the strings of a single column that is no chat."""
    result = np.full(len(documents), len(documents.fields) > 1)
    if len(documents.fields) == 1:
        roles, _, literal = documents.fields[0].flatten().flatten()
        owners = owners_of(documents.fields[0])
        result[owners[np.asarray(pc.or_(literal, pc.not_equal(roles, "")))]] = True
    result &= documents.sizes > 0
    return result


def part_sets(documents: Documents, signer: Signer) -> Ragged:
    """The distinct shingles of each part of each document, in that order.

    A part that is too short for a shingle gets a hash of its words, and the literals get theirs.
    """
    words, n = signer.words(part_texts(documents), documents.language), signer.config.n_grams
    short = (words.sizes > 0) & (words.sizes < n)
    chosen = words.select(short)
    hashes = np.zeros((len(documents), 2 * len(documents.fields) + 1), np.uint64)
    hashes.ravel()[short] = digest_rows(chosen.values[:, np.newaxis], chosen.starts)[:, 0]
    hashes[:, -1] = documents.literal_hashes()
    given = np.flatnonzero(hashes)
    shingles = Ragged(*shingle(*words, n)).inserted(given, hashes.flat[given])
    return Ragged(*distinct(*shingles))


def nested_lists(wholes: Ragged, parts: Ragged, have_parts: Mask) -> pa.LargeListArray:
    """Each document's list in `wholes`, joined with its lists in `parts` if it has parts."""
    rows, count = len(have_parts), int(have_parts.sum())
    sizes = np.column_stack([wholes.sizes[have_parts], parts.sizes.reshape(count, -1)])
    width = sizes.shape[1]
    headers = np.empty((count, 2 + width), np.uint64)
    headers[:, 0], headers[:, 1], headers[:, 2:] = HAS_PARTS, width, sizes
    pieces = [
        Ragged(headers.ravel(), np.r_[0, have_parts.cumsum()] * (2 + width)),
        wholes,
        Ragged(parts.values, parts.starts[np.r_[0, have_parts.cumsum()] * (width - 1)]),
    ]
    order = np.arange(3 * rows).reshape(3, rows).T.ravel()
    joined = pa.concat_arrays([each.to_arrow() for each in pieces]).take(order)
    return pa.LargeListArray.from_arrays(joined.offsets[::3], joined.values)
