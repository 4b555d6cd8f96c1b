"""Memory and speed of a job in each format, on a corpus and on one file that holds it ten times.

The job is `exact` on one thread, and writes both the kept and the removed rows. Fails if the larger
input takes over 1.3 times the memory, besides what the list of its files takes.

    python -m benchmarks.formats SOURCE.parquet [CASE...]
"""

import bz2
import csv
import io
import json
import lzma
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import fresh, load_texts, markdown, peak_bytes

GROWTH = 1.3
FILE_BYTES = 3000  # of memory, for each file that is listed
TEXTS_IN_A_FILE = 10


def json_array(table, copies, folder):
    records = ",\n".join(json.dumps(row, indent=2) for row in table.to_pylist())
    with open(folder / "a.json", "w") as file:
        file.writelines(["[\n", *[records, ",\n"] * (copies - 1), records, "\n]"])


def json_lines(suffix, compress, table, copies, folder):
    stream = compress("".join(json.dumps(row) + "\n" for row in table.to_pylist()).encode())
    (folder / f"a.jsonl{suffix}").write_bytes(stream * copies)


def arrow_file(table, copies, folder):
    import pyarrow as pa

    with pa.ipc.new_file(folder / "a.arrow", table.schema) as writer:
        writer.write_table(pa.concat_tables([table] * copies), 1000)


def saved_dataset(table, copies, folder):
    import datasets
    import pyarrow as pa

    datasets.disable_progress_bars()
    rows = datasets.Dataset(pa.concat_tables([table] * copies), fingerprint="0")
    rows.save_to_disk(folder, num_shards=1)


def json_field(table, copies, folder):
    records = ",\n".join(map(json.dumps, table.to_pylist()))
    with open(folder / "a.json", "w") as file:
        file.writelines(['{"data": [', *[records, ",\n"] * (copies - 1), records, '], "n": 1}'])


def lines_file(table, copies, folder):
    lines = "".join(" ".join(text.split()) + "\n" for text in table["text"].to_pylist())
    (folder / "a.txt").write_bytes(lines.replace("\0", "").encode() * copies)


def wet_file(gzip, table, copies, folder):
    from warcio.warcwriter import WARCWriter

    writer = WARCWriter(stream := io.BytesIO(), gzip=gzip)
    for number, text in enumerate(table["text"].to_pylist()):
        url, content = f"https://example.com/{number}", io.BytesIO(text.encode())
        writer.write_record(writer.create_warc_record(url, "conversion", content))
    (folder / f"a.warc.wet{'.gz' * gzip}").write_bytes(stream.getvalue() * copies)


def csv_file(encoding, table, copies, folder):
    with open(folder / "a.csv", "w", encoding=encoding, errors="replace", newline="") as file:
        rows = [list(row.values()) for row in table.to_pylist()]
        csv.writer(file).writerows([table.column_names, *rows * copies])


def text_files(table, copies, folder):
    texts = [text.replace("\0", "") for text in table["text"].to_pylist()] * copies
    for start in range(0, len(texts), TEXTS_IN_A_FILE):
        (folder / f"{start}.txt").write_text("\n".join(texts[start : start + TEXTS_IN_A_FILE]))


# Compressing with xz or bzip2 would take most of the time.
CASES = {
    "JSON array": (json_array, {}),
    "JSON Lines, xz": (
        partial(json_lines, ".xz", partial(lzma.compress, preset=0)),
        {"compression": "none"},
    ),
    "JSON Lines, bzip2": (partial(json_lines, ".bz2", bz2.compress), {"compression": "none"}),
    "Arrow file": (arrow_file, {}),
    "`save_to_disk`": (saved_dataset, {}),
    "JSON object, with `--field`": (json_field, {"field": "data"}),
    "CSV": (partial(csv_file, "utf-8"), {}),
    "CSV in cp1252": (partial(csv_file, "cp1252"), {"encoding": "cp1252"}),
    "Lines": (lines_file, {"input_format": "lines"}),
    "WET": (partial(wet_file, False), {}),
    "WET, gzip": (partial(wet_file, True), {}),
    "Text files": (text_files, {"input_format": "text"}),
    "JSON Lines": (partial(json_lines, "", bytes), {}),
    "JSON Lines to shards": (partial(json_lines, "", bytes), {"shard_size": "100MB"}),
}


def make(case, source, copies, folder):
    import pyarrow as pa

    texts = load_texts(source).cast(pa.string())
    folder.mkdir()
    CASES[case][0](pa.table({"id": range(len(texts)), "text": texts}), copies, folder)


def run(case, folder):
    """The peak memory, and the bytes of text for each second of CPU time."""
    import dask

    from daskdedup import Job
    from daskdedup.dataframe.file_sizes import FILE_SIZES_SETTING
    from daskdedup.files.sizes import DEFAULT_SIZES

    # A small corpus would be cut finer, and so have smaller batches.
    sizes = {"least_partition_bytes": DEFAULT_SIZES.partition_bytes}
    start, outputs = time.process_time(), {"output": folder / "out", "removed": folder / "removed"}
    with dask.config.set({FILE_SIZES_SETTING: sizes}, scheduler="threads", num_workers=1):
        summary = Job(folder / "in", "exact", **outputs, **CASES[case][1]).run()
    return peak_bytes(), summary["steps"][0]["bytes_in"] / (time.process_time() - start)


def read(case, folder):
    """The bytes of text that one pass reads for each second of CPU time, with every column."""
    from daskdedup import Job

    [corpus] = Job(folder / "in", "exact", **CASES[case][1]).pipeline.corpora
    start = time.process_time()
    size = sum(batch.table["text"].nbytes for each in corpus.partitions for batch in each.read())
    return size / (time.process_time() - start)


def count_texts(source):
    return len(load_texts(source))


def measure(case, source, copies):
    with TemporaryDirectory() as folder:
        fresh(make, case, source, copies, Path(folder, "in"))
        return *fresh(run, case, Path(folder)), fresh(read, case, Path(folder))


def main(source, *cases):
    rows, grown, documents = [], [], fresh(count_texts, source)
    for case in cases or CASES:
        (small, *_), (large, *speeds) = (measure(case, source, copies) for copies in (1, 10))
        rows.append([case, *(f"{each / 1e6:.0f}" for each in (small, large, *speeds))])
        print(*rows[-1], file=sys.stderr)
        listed = FILE_BYTES * documents * case.startswith("Text files")
        grown += [case] if large > GROWTH * small + listed else []
    heads = ["MB of memory", "At ten times the size", "The job, MB a CPU second", "Reading alone"]
    print(markdown(["Input", *heads], rows))
    raise SystemExit(f"Memory grows with {', '.join(grown)}." if grown else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
