import runpy
from pathlib import Path

import pyarrow.parquet as pq

from support.jobs import load
from support.reports import find, parse


def test_the_demo_finds_clusters_and_can_run_again(tmp_path, capsys):
    main = runpy.run_path(str(Path(__file__).parents[2] / "examples/demo.py"))["main"]
    main(tmp_path)
    first = capsys.readouterr().out
    main(tmp_path)
    assert capsys.readouterr().out == first
    total, kept = len(pq.read_table(tmp_path / "docstrings.parquet")), len(load(tmp_path / "clean"))
    assert 1000 < kept < total
    assert f"Kept {kept:,} of {total:,}" in first
    assert first.count("A cluster of") == 3
    assert find(parse(tmp_path / "report.html"), "cluster")
