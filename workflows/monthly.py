"""Adds a month's crawl to an archive, without its own near-duplicates or those of earlier months.

The archive holds `data/MONTH/` and `index/MONTH/`. Earlier months are read only through their
indexes. Add the months in order. Running one again replaces it, and gives the same result.
"""

from argparse import ArgumentParser
from contextlib import nullcontext
from datetime import datetime

from distributed import Client
from fsspec import url_to_fs

import daskdedup as dedup


def month(text: str) -> str:
    return f"{datetime.strptime(text, '%Y-%m'):%Y-%m}"


def stored_months(archive: str) -> list[str]:
    fs, root = url_to_fs(archive)
    return sorted(path.rpartition("/")[2] for path in fs.glob(f"{root}/data/????-??"))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("input", help="the month's Parquet: a file, a folder, a glob or a URL")
    parser.add_argument("archive", help="a folder or a URL")
    parser.add_argument("month", type=month, help="such as 2025-01")
    parser.add_argument("--preset", help="datatrove for its decisions, as in archives of 0.1.0")
    parser.add_argument("--report", help="an HTML file that shows what was removed")
    parser.add_argument("--scheduler", help="the address of a Dask cluster (default: threads)")
    args = parser.parse_args()
    archive = args.archive.rstrip("/")

    # The months are listed by their data, so that a missing index is an error and not a gap.
    earlier = [f"{archive}/index/{each}" for each in stored_months(archive) if each < args.month]
    with Client(args.scheduler) if args.scheduler else nullcontext():
        summary = dedup.write(
            dedup.minhash(dedup.read_parquet(args.input), index=earlier, preset=args.preset),
            f"{archive}/data/{args.month}",
            save_index=f"{archive}/index/{args.month}",
            report=args.report,
            overwrite=True,
        )
    print(f"Kept {summary['documents_out']:,} of {summary['documents_in']:,} documents.")


if __name__ == "__main__":
    main()
