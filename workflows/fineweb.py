"""FineWeb's deduplication: MinHash with SHA-1, within each crawl but not across crawls.

The input is Parquet with the columns `text` and `dump`, which names the crawl.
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
        # The preset has FineWeb's shingles of 5 words, and 14 buckets of 8 hashes of 64 bits.
        docs = dedup.minhash(docs, preset="datatrove", hash_fc="sha1", group_by="dump")
        summary = dedup.write(docs, args.output, report=args.report)
    print(f"Kept {summary['documents_out']:,} of {summary['documents_in']:,} documents.")


if __name__ == "__main__":
    main()
