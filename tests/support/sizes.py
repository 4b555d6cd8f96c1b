"""Smaller sizes for a shuffle, so that a few rows take the paths of a large corpus."""

import dask

from daskdedup.engine.run.stores import SIZES_SETTING


def shuffle_sizes(**sizes):
    """Within the block, jobs and lazy frames get these fields of `ShuffleSizes`."""
    return dask.config.set({f"{SIZES_SETTING}.{name}": size for name, size in sizes.items()})
