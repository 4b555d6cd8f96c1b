"""The cost of `url`, of counts and of breakdowns.

    python -m benchmarks.accounts PAGES.parquet [--gigabytes N] [--hosts N]

PAGES.parquet has the columns `text` and `url`. Fails if `url` takes over 5 s of CPU time for a
million rows, if counts with a breakdown add over 10% to the recipe for web crawls, or if a
breakdown by ten times the hosts takes over 1.5 times the memory.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.command import command, medians, usage
from benchmarks.corpus import generate
from benchmarks.harness import figure, fresh, markdown

RECIPE = "run --step url --step exact --step minhash --step lines --step substrings"
FILE_ROWS = 1_000_000


def urls(source, first, count):
    """Real URLs, each moved to a sub-domain of its own. One in ten repeats an earlier one."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    real = pq.read_table(source, columns=["url"])["url"].drop_null().cast(pa.string())
    numbers = np.arange(first, first + count)
    numbers[9::10] //= 2
    ends = pc.replace_substring_regex(real, r"^\w+://(www\.)?", ".").take(numbers % len(real))
    return pc.binary_join_element_wise("https://h", pa.array(numbers).cast(pa.string()), ends, "")


def write_urls(source, folder, count):
    import pyarrow as pa
    import pyarrow.parquet as pq

    Path(folder).mkdir()
    for first in range(0, count, FILE_ROWS):
        table = pa.table({"url": urls(source, first, min(FILE_ROWS, count - first))})
        pq.write_table(table, f"{folder}/{first:010}.parquet", row_group_size=50_000)


def write_crawl(source, folder, gigabytes):
    import pyarrow.parquet as pq

    generate(source, folder, gigabytes)
    for path in Path(folder).iterdir():
        table = pq.read_table(path)
        own = urls(source, table["id"][0].as_py(), len(table))
        pq.write_table(table.append_column("url", own), path, row_group_size=2000)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages")
    parser.add_argument("--gigabytes", type=float, default=0.5)
    parser.add_argument("--hosts", type=int, default=20_000_000)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        for name, count in ("urls", 10**6), ("few", given.hosts // 10), ("many", given.hosts):
            fresh(write_urls, given.pages, f"{folder}/{name}", count)
        fresh(write_crawl, given.pages, f"{folder}/crawl", given.gigabytes)
        counted = f"{RECIPE} --count-column copies --breakdown host:url"
        lines = ("url", "urls"), (RECIPE, "crawl"), (counted, "crawl")
        url, plain, full = medians(*(command(line, f"{folder}/{name}") for line, name in lines))
        by_host = "exact --column url --breakdown host:url"
        few, many = (usage(*command(by_host, f"{folder}/{name}")) for name in ("few", "many"))
    rows = {
        "`url` on a million rows": url,
        f"The recipe for web crawls on {given.gigabytes} GB": plain,
        "The same with counts and a breakdown by host": full,
        f"A breakdown of {given.hosts // 10:,} rows, nearly all of different hosts": few,
        f"The same of {given.hosts:,}": many,
    }
    cells = [(name, figure(each.seconds), f"{each.gigabytes:.2f}") for name, each in rows.items()]
    print(markdown(["Job", "CPU seconds", "Peak GB"], cells))
    slow = url.seconds > 5 or full.seconds > 1.1 * plain.seconds
    sys.exit(slow or many.gigabytes > 1.5 * few.gigabytes)


if __name__ == "__main__":
    main()
