"""FineWeb-2's deduplication: MinHash within each language, across all crawls.

The input is Parquet with the columns `text` and `language`, a label such as `fra_Latn`. Each
survivor gets `minhash_cluster_size`, by which FineWeb-2 weights documents for training.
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
        # The preset has the values of fineweb-2-pipeline.py in huggingface/fineweb-2: shingles of
        # 5 words, 14 buckets of 8 hashes, and xxHash of 64 bits.
        docs = dedup.minhash(
            docs,
            preset="datatrove",
            group_by="language",
            language_column="language",  # chooses each row's tokenizer
            python_tokenizer=True,  # datatrove's own, for a language that has none here
            mark=True,
        )
        docs = docs[docs.minhash_keep].drop(columns=["minhash_keep", "minhash_cluster_id"])
        summary = dedup.write(docs, args.output, report=args.report)
    print(f"Kept {summary['documents_out']:,} of {summary['documents_in']:,} documents.")


if __name__ == "__main__":
    main()
