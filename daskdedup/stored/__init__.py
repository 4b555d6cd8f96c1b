"""Byte layouts: datatrove's stage files, and indexes. No Dask, and no import of datatrove."""
