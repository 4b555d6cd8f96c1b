import re
import runpy
from pathlib import Path

from support.reports import find, parse

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_demo_explains_a_removal_and_can_run_again(tmp_path, capsys, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    main = runpy.run_path(str(EXAMPLES / "demo.py"))["main"]
    main(tmp_path)
    first = capsys.readouterr().out
    main(tmp_path)
    assert capsys.readouterr().out.splitlines()[1:] == first.splitlines()[1:]  # but for the time
    assert first.startswith("exact, minhash, substrings: wrote")
    assert int(re.search(r"because it is (\d+)% similar to \S+, which stays", first)[1]) >= 70
    assert find(parse(tmp_path / "report.html"), "cluster")
