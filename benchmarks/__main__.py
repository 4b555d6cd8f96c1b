"""Runs daskdedup beside its peers, and writes the tables and the chart of docs/speed.md.

Fails if a result differs from the peer's, or if a comparison misses its target.
"""

import argparse
import os
import platform
from pathlib import Path

from benchmarks import command, kernels, methods
from benchmarks.chart import bar_chart
from benchmarks.harness import ROOT, figure, fresh, load_texts, markdown
from daskdedup.cpu import chosen_path

START, END = "<!-- make bench: start -->\n", "<!-- make bench: end -->\n"


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("corpus", type=Path, help="a Parquet file or folder with English in a column `text`")
    add("--peers", required=True, help="a Python that has Daft, rensa and datasketch")
    add("--sample", type=int, default=3000, help="documents for datatrove, or 0 for all")
    add("--gigabytes", type=float, default=1, help="text for the whole commands")
    add("--docs", type=Path, default=ROOT / "docs", help="the folder of speed.md")
    return parser.parse_args()


def row(each):
    ratio = f"**{figure(each.ratio)}×**"
    return each.measure, figure(each.ours), each.peer, figure(each.theirs), ratio


def report(options, commands, comparisons, steps):
    texts = load_texts(options.corpus)
    sample = f"a sample of about {options.sample:,}" if options.sample else "all"
    header = ["Measure", "µs a document", "Peer", "Its µs", "Ratio"]
    return (
        f"`{options.corpus.name}`: {len(texts):,} documents, {texts.nbytes / 1e6:,.0f} MB. "
        f"datatrove ran on {sample} of them. {platform.system()} on {platform.machine()}, "
        f"{os.cpu_count()} cores, path `{chosen_path()}`, Python {platform.python_version()}.\n\n"
        f"### Whole commands\n\n{commands}\n### On one thread, in memory\n\n"
        "![Signatures a second, by library](speed.svg)\n\n"
        f"{markdown(header, map(row, comparisons))}\n"
        f"### Each step alone\n\n{steps}"
    )


def chart(comparisons):
    first = comparisons[0]
    peers = {each.peer: each.theirs for each in comparisons if each.measure == first.measure}
    times = {"daskdedup": first.ours} | dict(sorted(peers.items(), key=lambda item: item[1]))
    title = "MinHash signatures from raw text: documents a second on one thread"
    return bar_chart(title, {name: 1e6 / time for name, time in times.items()})


def main():
    options = arguments()
    os.environ["BENCH_CLOCK"] = "cpu"
    page = options.docs / "speed.md"
    before, _, rest = page.read_text().partition(START)
    commands, missed = command.compare(options.corpus, options.gigabytes, options.sample)
    print(commands, flush=True)
    comparisons = []
    for each in methods.compare(options.corpus, options.sample, options.peers):
        print(f"{each.measure}: {figure(each.ratio)}× {each.peer}", flush=True)
        comparisons.append(each)
    results = report(options, commands, comparisons, fresh(kernels.table, options.corpus))
    page.write_text(before + START + results + END + rest.partition(END)[2])
    (options.docs / "speed.svg").write_text(chart(comparisons))
    print(f"\n{results}")
    missed += (f"{c.measure}, against {c.peer}" for c in comparisons if c.ratio < (c.target or 0))
    raise SystemExit("\n".join(f"Missed: {each}." for each in missed) or 0)


if __name__ == "__main__":
    main()
