"""Keeps the few highest scores of each row, while the scores come in pieces."""

from libc.stdint cimport int64_t


def keep_highest(
    const float[:, ::1] scores,
    const int64_t[::1] rows,
    int64_t first,
    float[:, ::1] highest,
    int64_t[:, ::1] labels,
):
    """Merge `scores[i]` into `highest[rows[i]]`, which descends. Of equal scores, the older wins.

    The score in column j has the label `first + j`, which goes to the same place in `labels`.
    """
    cdef int64_t i, j, row, at, last = highest.shape[1] - 1
    cdef float score, least
    if rows.shape[0] != scores.shape[0] or last < 0:
        raise ValueError("each row of scores needs a row of the result")
    if labels.shape[0] != highest.shape[0] or labels.shape[1] != highest.shape[1]:
        raise ValueError("each score needs a label")
    with nogil:
        for i in range(scores.shape[0]):
            row = rows[i]
            if not 0 <= row < highest.shape[0]:
                raise IndexError("a row lies outside the result")
            least = highest[row, last]
            for j in range(scores.shape[1]):
                score = scores[i, j]
                if score > least:
                    at = last
                    while at and highest[row, at - 1] < score:
                        highest[row, at], labels[row, at] = highest[row, at - 1], labels[row, at - 1]
                        at -= 1
                    highest[row, at], labels[row, at] = score, first + j
                    least = highest[row, last]
