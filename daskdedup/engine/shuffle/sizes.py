"""The sizes by which a shuffle divides its work. No result depends on them."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ShuffleSizes:
    block_bytes: int = 16 * 2**20  # what a task gathers before it writes, and reads at a time
    page_bytes: int = 2**12  # the least in a page of a block
    range_bytes: int = 32 * 2**20  # what each receiver of a shuffle by key is meant to get
    samples: int = 2048  # the keys from which the bounds of those ranges are chosen
    # The most tasks that one task reads from. Its square is just above the partitions that a large
    # corpus gets, so that a shuffle has at most one level of merging.
    fan_in: int = 128
    stage_tasks: int = 2048  # the short tasks of a longer stage go to a scheduler in groups
    # A task merges its blocks if each of their readers would get less than this from each block.
    piece_bytes: int = 2**18
    # Where blocks travel between workers as the results of tasks: the fan-in there, and the most
    # senders whose blocks are bundled, so that fewer pieces have to travel.
    unshared_fan_in: int = 16
    bundle: int = 4
