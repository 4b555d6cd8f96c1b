"""Cleaning in the style of C4: drop copies, then cut shared lines, then repeated sentences.

The input is Parquet with English in the column `text`.
"""

from argparse import ArgumentParser
from contextlib import nullcontext

from distributed import Client

import daskdedup as dedup


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("input", help="a Parquet file, a folder, a glob or a URL")
    parser.add_argument("output", help="a new folder")
    parser.add_argument("--report", help="an HTML file that shows what was removed")
    parser.add_argument("--scheduler", help="the address of a Dask cluster (default: threads)")
    args = parser.parse_args()

    with Client(args.scheduler) if args.scheduler else nullcontext():
        docs = dedup.read_parquet(args.input)
        docs = dedup.exact(docs, preset="datatrove")  # or every copy of a page is emptied
        docs = dedup.lines(docs, preset="data-juicer", drop_empty=True)  # menus and footers
        docs = dedup.sentences(docs, preset="datatrove")  # three sentences in a row appear once
        summary = dedup.write(docs, args.output, report=args.report)
    for step in summary["steps"]:
        cut = step["bytes_in"] - step["bytes_kept"]
        print(f"{step['method']} removed {step['documents_removed']:,} documents, {cut:,} bytes.")


if __name__ == "__main__":
    main()
