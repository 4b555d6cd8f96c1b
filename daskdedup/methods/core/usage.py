"""What a step tells its method about the way that it is used."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What a step tells its method of its own options, such as whether there are groups.

    These are plain facts. The columns and paths stay with the step.
    """

    grouped: bool = False  # each document has a group, and is compared only within it
    labelled: bool = False  # each document has a language label of its own
    # The user has said which copy of a cluster stays. Unless that is simply the first, the
    # documents are `ranked` too: each key row ends in its document's rank, and the least is best.
    survivor_chosen: bool = False
    ranked: bool = False
    marked: bool = False  # the columns in `Method.marks` will be written
    by_parts: bool = True  # rows are compared column by column, and chats side by side
    # For a method that embeds texts: the positions in `part_texts` at which the rows may have any.
    text_parts: tuple[int, ...] = (0,)
    has_vectors: bool = False  # the documents bring their vectors, in place of texts
    has_index: bool = False
    references_only: bool = False  # documents match only references, and not one another
    benchmarks: tuple[tuple[str, int], ...] = ()  # the name and the number of items of each
