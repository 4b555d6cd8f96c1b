"""The sizes by which files are cut into partitions, fetched, read and spooled.

No decision about a document depends on them. They do decide which rows share a partition or a
batch, so they are part of a corpus's token.
"""

from dataclasses import dataclass

from daskdedup.files.batch import BATCH_BYTES, BATCH_ROWS


@dataclass(frozen=True, kw_only=True)
class FileSizes:
    # What a partition aims for, in uncompressed bytes and in rows.
    partition_bytes: int = 64 * 2**20
    partition_rows: int = 100_000
    # A small corpus gets smaller partitions, down to this size, so that several cores have work.
    least_partition_bytes: int = 8 * 2**20
    # A job joins partitions until it has only so many, but no more than `most_joined` into one. A
    # task streams its text, but it holds some bytes for each of its rows.
    job_partitions: int = 15_000
    most_joined: int = 16
    # What each file adds to a partition's size. Opening one takes as long as reading so much text.
    file_bytes: int = 2**15
    span_bytes: int = 4 * 2**20  # between the places at which lines and Arrow can be split
    row_group_part_bytes: int = 32 * 2**20  # about the least in a part of a Parquet row group

    batch_bytes: int = BATCH_BYTES
    batch_rows: int = BATCH_ROWS
    first_record_bytes: int = 2**20  # a JSON file's first record is parsed early if no longer
    most_record_bytes: int = 256 * 2**20  # a longer record, row or line is refused
    # The most that one call of the Parquet reader may decode, if rows turn out longer than before.
    most_piece_bytes: int = 256 * 2**20

    small_file_bytes: int = 2**20  # up to this, a remote file costs no more to fetch than a part
    ahead_file_bytes: int = 8 * 2**20  # up to this, a task fetches it whole, before it is needed
    request_bytes: int = 8 * 2**20  # what is fetched at once of a remote file that is read in order
    prefetch_bytes: int = 96 * 2**20  # a span of remote Parquet up to this takes one request

    # The rows in one spooled file. The task that writes a shard may have to skip most of one.
    spool_bytes: int = 64 * 2**20

    @property
    def piece_bytes(self) -> int:
        """What a reader of Parquet, CSV, WET or lines aims to decode at once."""
        return self.batch_bytes // 4


DEFAULT_SIZES = FileSizes()
