"""Smaller sizes for reading and shuffling, so that a few rows take the paths of a large corpus."""

import dask

from daskdedup.dataframe.file_sizes import FILE_SIZES_SETTING
from daskdedup.engine.run.stores import SIZES_SETTING, SPARE_SETTING

PARTITION_FOR_EACH_FILE = {"file_bytes": 2**40}


def file_sizes(**sizes):
    """Within the block, jobs and readers open their files with these fields of `FileSizes`."""
    return dask.config.set({f"{FILE_SIZES_SETTING}.{name}": size for name, size in sizes.items()})


def shuffle_sizes(**sizes):
    """Within the block, jobs and lazy frames get these fields of `ShuffleSizes`."""
    return dask.config.set({f"{SIZES_SETTING}.{name}": size for name, size in sizes.items()})


def no_cache():
    """Within the block, a job finds no room for its columns, so every pass reads the files."""
    return dask.config.set({SPARE_SETTING: "1000PB"})
