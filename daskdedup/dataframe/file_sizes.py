"""The sizes by which files are read, which Dask's configuration may change."""

import dask

from daskdedup.files.sizes import FileSizes

FILE_SIZES_SETTING = "daskdedup.files"  # with the fields of `FileSizes`


def configured_sizes() -> FileSizes:
    return FileSizes(**dask.config.get(FILE_SIZES_SETTING, {}))
