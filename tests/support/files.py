"""Make corpus files, and pass them through the reader and the writer as the engine does."""

import pickle

import pyarrow as pa
import pyarrow.parquet as pq

from daskdedup.files.commit.transaction import Commit, Finished
from daskdedup.files.write.output import Output
from daskdedup.files.write.writer import with_rows


def put(path, content, **options):
    """Write bytes or text as they are, and columns or a table as Parquet."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        pq.write_table(pa.table(content), path, **options)
    return path


def batches(corpus, columns=None):
    return [batch for partition in corpus.partitions for batch in partition.read(columns)]


def table_of(corpus, columns=None):
    return pa.concat_tables(batch.table for batch in batches(corpus, columns))


def stage(corpus, output, change=lambda table: table):
    """Write each partition as a worker would, and return the staged files."""
    files = []
    for partition in corpus.partitions:
        partition, copy_of_output = pickle.loads(pickle.dumps((partition, output)))
        with copy_of_output.writer() as writer:
            for batch in partition.read():
                writer.write(type(batch)(change(batch.table), batch.origin))
        files += writer.files
    return with_rows(files)


def commit(folder, work, job="job", **options):
    """Commit the staged files that `work` returns."""
    with Commit([folder], job=job, **options) as running:
        if running.resume() is None:
            running.finish(Finished([work()]))


def copy(corpus, path, change=lambda table: table, **options):
    output = Output(path, inputs=[corpus], **options)
    commit(output.folder, lambda: stage(corpus, output, change))
    return path


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
