"""How often a job fetches a remote input, and how much it shuffles.

    python -m benchmarks.passes CORPUS.parquet [--gigabytes N]

Fails if one machine fetches the input over 2.2 times, two workers with their own disks over 3
times, if `minhash` shuffles over 0.6 of the text, or if a document's keys take over 260 bytes.
"""

import argparse
import os
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.command import write_jsonl
from benchmarks.corpus import generate
from benchmarks.harness import fresh, markdown
from benchmarks.remote import late_server

WEB = ["exact", "minhash", "lines", "substrings"]
RECIPES = {
    "`minhash`": (["minhash"], {}),
    "The recipe for web crawls": (WEB, {}),
    "The same with `keep`, ids and `--explain`": (
        [{"method": "exact", "keep": "max:id"}, {"method": "minhash", "keep": "longest"}, *WEB[2:]],
        {"id_column": "id", "explain": True},
    ),
}


def times_fetched(source, recipe, on_workers):
    """The bytes that an S3 server sends, over the size of the input."""
    import dask
    import fsspec

    from daskdedup import Job
    from daskdedup.dataframe import caching
    from support.cluster import Cluster

    steps, options = RECIPES[recipe]
    with TemporaryDirectory() as folder, late_server(0) as server, ExitStack() as stack:
        fs = fsspec.filesystem("s3", use_listings_cache=False, **server.storage)
        fs.mkdir("corpus")
        fs.put(f"{source}/", "corpus/in/", recursive=True)
        server.log.write_text("")
        if on_workers:
            stack.enter_context(dask.config.set(scheduler=stack.enter_context(Cluster()).client))
        stack.enter_context(patch.object(caching, "WHOLE_SHARE", 0))  # as for a large corpus
        outputs = {"output": f"{folder}/out", "removed": f"{folder}/removed"}
        Job("s3://corpus/in", steps, storage_options=server.storage, **outputs, **options).run()
        sent = sum(size for method, size in server.requests() if method == "GET")
    return sent / sum(file.stat().st_size for file in Path(source).iterdir())


def shuffled(source):
    """All that `minhash` ever writes to scratch, as a share of the text, and its keys' bytes."""
    from daskdedup import Job
    from daskdedup.engine.shuffle.scratch import Scratch

    written, put = Counter(), Scratch.put

    def counted(store, data, series):
        written[series] += len(data)
        return put(store, data, series)

    with patch.object(Scratch, "put", counted):
        [step] = Job(source, ["minhash"]).run()["steps"]
    return written.total() / step["bytes_in"], written["minhash-sign"] / step["documents_in"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file of real text, in a column `text`")
    parser.add_argument("--gigabytes", type=float, default=0.3)
    given = parser.parse_args()
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with TemporaryDirectory() as folder:
        fresh(generate, given.corpus, parquet := f"{folder}/parquet", given.gigabytes)
        fresh(write_jsonl, parquet, gzip := f"{folder}/gzip", "gz", 5000)
        times = {r: [fresh(times_fetched, gzip, r, w) for w in (False, True)] for r in RECIPES}
        share, key_bytes = fresh(shuffled, parquet)
    rows = [(recipe, *(f"{n:.2f}" for n in each)) for recipe, each in times.items()]
    print(markdown(["Times fetched", "One machine", "Two workers"], rows))
    print(
        f"`minhash` shuffles {share:.2f} of the text. Keys take {key_bytes:.0f} bytes a document."
    )
    too_often = any(one > 2.2 or two > 3 for one, two in times.values())
    sys.exit(too_often or share > 0.6 or key_bytes > 260)


if __name__ == "__main__":
    main()
