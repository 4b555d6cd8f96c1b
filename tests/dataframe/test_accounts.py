"""`count_column` and `breakdown` account for every row."""

import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import daskdedup as dedup
from daskdedup import DataError, OptionError
from support import reports
from support.jobs import corpus, load, save, table_of
from support.sizes import shuffle_sizes

TEXTS = corpus(60)
ITEM = max(filter(None, TEXTS), key=len)
STEPS = [
    {"method": "url"},
    {"method": "url", "keep": "max:id"},
    {"method": "exact"},
    {"method": "exact", "against": [{"text": text} for text in TEXTS[:6]]},
    {"method": "minhash", "keep": "longest"},
    {"method": "minhash", "preset": "datatrove"},
    {"method": "lines", "frequency_threshold": 2},
    {"method": "substrings", "min_bytes": 60},
    {"method": "decontaminate", "benchmarks": {"test": [ITEM]}},
]
ROWS = st.fixed_dictionaries(
    {
        "text": st.sampled_from(TEXTS),
        "url": st.none() | st.integers(0, 30).map(lambda n: f"http://h{n % 4}.example/{n}"),
        "source": st.sampled_from([None, 1, 2]),
        "n": st.none() | st.integers(0, 9),
    }
)
SCHEMA = pa.schema({"text": pa.string(), "url": pa.string(), "source": pa.int8(), "n": pa.int8()})


def size(rows):
    return sum(len((row["text"] or "").encode()) for row in rows)


def traced(rows, removed):
    """Each row's weight, moved along the matches that `explain` names as far as they lead."""
    matches = {row["id"]: row for row in removed}
    counts = Counter()
    for row in rows:
        at = row["id"]
        while at in matches:
            moves = matches[at]["dedup_step"].startswith(("url", "exact", "minhash"))
            own = moves and (matches[at]["dedup_match"] or "").startswith("row")
            at = matches[at]["dedup_match"] if own else None
        counts[at] += 1 if row.get("n") is None else row["n"]
    return counts


@settings(max_examples=6, suppress_health_check=list(HealthCheck))
@given(
    st.lists(ROWS, min_size=30, max_size=80),
    st.lists(st.sampled_from(STEPS), min_size=2, max_size=4),
    st.booleans(),
)
def test_counts_and_breakdowns_add_up(scheduler, small_tasks, rows, steps, weighted):
    table = pa.Table.from_pylist(rows, SCHEMA).drop_columns([] if weighted else ["n"])
    table = table.append_column("id", [[f"row{i}" for i in range(len(rows))]])
    with TemporaryDirectory() as folder:
        summary = dedup.Job(
            save(table, f"{folder}/in", 3),
            steps,
            output=f"{folder}/out",
            removed=f"{folder}/gone",
            explain=True,
            id_column="id",
            count_column="n",
            breakdown=["source", "host:url"],
        ).run()
        rows, kept = table.to_pylist(), load(f"{folder}/out").to_pylist()
        counts = traced(rows, load(f"{folder}/gone").to_pylist())
    assert [row["n"] for row in kept] == [counts[row["id"]] for row in kept]
    assert sum(step["count_without_survivor"] for step in summary["steps"]) == counts[None]
    assert (summary["count_in"], summary["count_out"]) == (
        counts.total(),
        counts.total() - counts[None],
    )
    values = {
        "source": lambda row: row["source"],
        "host:url": lambda row: row["url"] and row["url"].split("/")[2],
    }
    for name, value in values.items():
        breakdown = summary["breakdown"][name]
        assert {each["value"] for each in breakdown} == set(map(value, rows))
        for each in breakdown:
            for side, these in ("in", rows), ("out", kept):
                own = [row for row in these if value(row) == each["value"]]
                assert (each[f"documents_{side}"], each[f"bytes_{side}"]) == (len(own), size(own))
        for i, step in enumerate(summary["steps"]):
            removed = sum((Counter(each["steps"][i]) for each in breakdown), Counter())
            assert removed["documents_removed"] == step["documents_removed"]
            assert removed["bytes_removed"] == step["bytes_in"] - step["bytes_kept"]


COPIES = [ITEM] * 4 + [ITEM + " See also.", "Something else."]


def test_four_copies_and_a_near_copy_count_five(tmp_path):
    frame = dedup.minhash(dedup.exact(dedup.read(save(table_of(COPIES), tmp_path / "in", 2))))
    dedup.write(frame[["id"]], tmp_path / "out", count_column="n")
    assert load(tmp_path / "out").to_pydict() == {"id": [0, 5], "n": [5, 1]}


def test_marked_rows_count_nothing(tmp_path):
    options = {"output": tmp_path / "out", "count_column": "n", "work_dir": tmp_path / "work"}
    dedup.Job(table_of(COPIES), ["exact", "minhash"], mark=True, **options).run()
    assert load(tmp_path / "out")["n"].to_pylist() == [5, 0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("suffix", "old", "new", "old_out", "new_out"),
    [
        (
            "jsonl",
            '{"n": 3 , "text":"a", "x": 1.0}\n{"text": "b", "n": null}\n',
            '{"text": "a"}\n{"text": "c"} \n',
            '{"n": 4 , "text":"a", "x": 1.0}\n{"text": "b", "n": 1}\n',
            '{"text": "c","n":1} \n',
        ),
        ("csv", "n,text\n3,a\n,b\n", "text\na\nc\n", "n,text\n4,a\n1,b\n", "text,n\nc,1\n"),
    ],
    ids=["jsonl", "csv"],
)
def test_an_earlier_output_brings_its_weights(run, suffix, old, new, old_out, new_out):
    Path("both").mkdir()
    Path(f"both/1.{suffix}").write_text(old)
    Path(f"both/2.{suffix}").write_text(new)
    assert run("exact both -o out -q --count-column n") == (0, "")
    assert [Path(f"out/{n}.{suffix}").read_text() for n in (1, 2)] == [old_out, new_out]


@pytest.mark.parametrize("weight", [-1, 0.5, "many", 1e13])
def test_a_weight_that_is_no_count_is_named(tmp_path, weight):
    folder = save(table_of(["a", "b"], n=[None, weight]), tmp_path / "in")
    with pytest.raises(DataError, match=r"0000.parquet.*row 2.*a count must be a whole number"):
        dedup.Job(folder, ["exact"], count_column="n").run()


def test_the_largest_values_are_exact_however_they_are_spread(tmp_path, small_tasks):
    values = [f"v{i}" for i in range(3000)] + [f"v{i}" for i in range(150) for _ in range(i % 7)]
    folder = save(
        table_of([str(i % 900) for i in range(len(values))], v=values), tmp_path / "in", 9
    )
    with shuffle_sizes(range_bytes=2**13, block_bytes=2**12, page_bytes=2**8):
        *largest, rest = dedup.Job(folder, ["exact"], breakdown="v").run()["breakdown"]["v"]
    expected = sorted(Counter(values).items(), key=lambda each: (-each[1], each[0]))
    assert [(each["value"], each["documents_in"]) for each in largest] == expected[:100]
    assert rest["documents_in"] == sum(count for _, count in expected[100:])
    assert sum(each["documents_out"] for each in [*largest, rest]) == 900


def test_a_step_on_another_column_counts_the_bytes_of_the_text(run):
    Path("a.jsonl").write_text('{"text": "12345", "key": "k"}\n{"text": "123", "key": "k"}\n')
    assert run("exact a.jsonl --column key -q --summary s.json") == (0, "")
    [step] = json.loads(Path("s.json").read_text())["steps"]
    assert (step["bytes_in"], step["bytes_kept"]) == (8, 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count_column": "text"}, "Give count_column another name"),
        ({"breakdown": "hots:id"}, "There is no column 'hots:id'"),
        ({"breakdown": "host:id"}, "name a column of URLs"),
    ],
)
def test_mistakes_are_refused_before_the_job(options, message):
    with pytest.raises((DataError, OptionError), match=message):
        dedup.Job(table_of(COPIES), ["exact"], output="unused", **options)


def test_the_report_opens_with_the_removals_and_shows_both_pages(run, tmp_path):
    urls = ["http://a.example/", "https://www.a.example"]
    for name, text, url in zip(
        ["old", "new"], ["Monday's news", "Friday's news"], urls, strict=True
    ):
        save(table_of([text], url=[url], kind=["<b>\x1b"]), f"crawls/{name}/data")
    status, printed = run("url crawls/old/data crawls/new/data --report r.html --breakdown kind")
    assert status == 0
    assert "1  of new/data for a match in old/data\n" in printed
    assert "1  of 2 stay, with 50% of the text: <b>\\x1b\n" in printed
    page = reports.parse(tmp_path / "r.html")
    assert reports.texts(page, "figcaption")[0] == "What each step removed"
    assert reports.texts(reports.find(page, "removals")[0], "td")[2:6] == [
        "1",
        "50%",
        "13 Bytes",
        "50%",
    ]
    assert reports.texts(reports.find(page, "breakdown")[0], "bdi") == ["<b>␛"]
    [pair] = reports.find(page, "cluster")
    assert reports.texts(pair, "text") == ["Monday's news", "Friday's news"]
    assert set(urls) < set(reports.texts(pair, "bdi"))


@pytest.mark.parametrize("option", [{"id_column": "n"}, {"group_by": "n"}, {"keep": "min:n"}])
def test_counts_never_overwrite_a_column_that_a_step_reads(option):
    with pytest.raises(dedup.OptionError, match="A step reads or adds 'n'"):
        dedup.Job([{"text": "a", "n": 10}], [{"method": "exact", **option}], count_column="n")


def test_the_row_with_the_highest_count_can_be_kept(tmp_path):
    rows = [{"id": i, "text": "a", "n": n} for i, n in enumerate([1, 5, 2])]
    steps = [{"method": "exact", "keep": "max:n"}]
    dedup.Job(rows, steps, count_column="n", output=tmp_path / "out").run()
    assert load(tmp_path / "out").to_pylist() == [{"id": 1, "text": "a", "n": 8}]
