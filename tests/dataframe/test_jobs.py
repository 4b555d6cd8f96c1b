"""A job is the same in Python and on the command line: steps, recipes, dry runs and records."""

import json
import os
import subprocess
import sys
from pathlib import Path

import dask
import dask.dataframe as dd
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import daskdedup.dataframe as dedup
from daskdedup import DataError, OptionError, OutputError
from support.jobs import corpus, load, save, table_of

pytestmark = pytest.mark.usefixtures("small_tasks")

TEXT = "The ferry leaves the harbour at dawn and returns with the evening tide."
RECIPE = """
[[steps]]
method = "exact"

[[steps]]
method = "minhash"
threshold = 0.8

[[steps]]
method = "lines"
frequency_threshold = 3
"""
STEPS = "--step exact --step 'minhash --threshold 0.8' --step 'lines --frequency-threshold 3'"


def timeless(summary):
    steps = [{k: v for k, v in step.items() if "seconds" not in k} for step in summary["steps"]]
    return summary["configuration"], steps


def test_steps_a_recipe_a_job_and_a_chain_of_functions_agree(run):
    chain = dedup.minhash(dedup.exact(dedup.read("in")), threshold=0.8)
    expected = dedup.write(dedup.lines(chain, frequency_threshold=3), "expected")
    Path("recipe.toml").write_bytes(("\ufeff" + RECIPE).replace("\n", "\r\n").encode())
    summary = dedup.Job("in", dedup.read_recipe("recipe.toml"), output="job").run()
    assert (timeless(summary), load("job")) == (timeless(expected), load("expected"))
    for name, steps in {"steps": STEPS, "recipe": "--recipe recipe.toml"}.items():
        status, printed = run(f"run in -o {name} {steps} --summary {name}.json")
        assert (status, load(name)) == (0, load("expected"))
        assert timeless(json.loads(Path(f"{name}.json").read_text())) == timeless(expected)
    assert all(line in printed.splitlines() for line in ("exact:", "minhash:", "lines:"))


def test_the_first_input_wins_through_every_step(run):
    save(table_of([TEXT], source=["web"]), "web")
    save(table_of([TEXT + " Again."], source=["news"]), "news")
    assert run("run web news -o out -q --step exact --step 'minhash --keep first'") == (0, "")
    assert load("out")["source"].to_pylist() == ["web"]


def test_an_option_of_the_job_holds_for_each_step_that_lacks_it():
    frame = dd.from_pandas(table_of(["a"], body=["b"], url=["c"]).to_pandas(), 1)
    steps = [{"method": "exact", "column": "url"}, "lines", "minhash"]
    job = dedup.Job(frame, steps, column="body", language="deu")
    configuration = job.run()["configuration"]
    assert [each["column"] for each in configuration] == ["url", "body", "body"]
    assert configuration[2]["language"] == "deu"
    with pytest.raises(OptionError, match="No step has the option language"):
        dedup.Job(frame, steps[:2], language="deu")


def test_a_dry_run_counts_and_writes_no_rows(run):
    status, printed = run(
        "exact in -o out --removed gone --save-index i --dry-run --summary s.json"
    )
    summary = json.loads(Path("s.json").read_text())
    assert (status, sorted(os.listdir())) == (0, ["in", "s.json"])
    assert f"{summary['documents_out']}  documents would stay" in printed
    assert timeless(summary) == timeless(dedup.write(dedup.exact(dedup.read("in"))))
    assert summary["documents_out"] == len(dedup.exact(dedup.read("in"))) < 300


@pytest.mark.parametrize("option", ["--removed", "--report", "--summary", "--save-index"])
def test_any_other_output_will_do_for_the_folder(run, option):
    assert run(f"exact in {option} made -q") == (0, "")
    assert sorted(os.listdir()) == ["in", "made"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("exact in -o out --group-by id --group-by text", "--group-by is given 2 times"),
        ("lines in -o out --column id --column text", "lines edits one column"),
        ("signatures in -o out --column id --column text", "--column is given 2 times"),
        ("exact in -o out -o other", "--output is given 2 times"),
        ("exact in -o out --mark --no-mark", "--mark is given 2 times"),
        ("exact in -o out --storage-option a=1 --storage-option a=2", "a is given twice"),
        ("signatures in -o out --seed 1 --seed 2", "--seed is given 2 times"),
        ("run in -o out --step 'minhash --seed 1 --seed 2'", "step minhash: --seed is given 2"),
        ("run in -o out", "--step"),
        ("run in -o out --step exact --recipe r.toml", "either"),
        ("run in -o out --step minhsh", "Did you mean 'minhash'"),
        ("run in -o out --step 'exact --n-grams 3'", "In the step exact"),
        ("run in -o out --step 'exact \"'", "cannot be split"),
        ("run in -o out --step lines --save-index i", "minhash, exact, url, sentences"),
        ("run in -o out --recipe absent.toml", "absent.toml"),
        ("exact in -o out --explain", "removed"),
    ],
)
def test_a_mistake_is_named_before_any_work(run, line, said):
    status, printed = run(line)
    assert (status > 0, said in printed, printed.count("\n")) == (True, True, 1), printed
    assert os.listdir() == ["in"]


@pytest.mark.parametrize(
    ("recipe", "said"),
    [
        ("[[steps]\n", "must be TOML"),
        ("", "has no steps"),
        ("[[step]]\nmethod = 'exact'", "has the key 'step'"),
        ("[[steps]]\nthreshold = 0.8", "step 1: A step must name its method"),
        (RECIPE + "frequency-threshold = 2", "step 3: .*Did you mean 'frequency_threshold'"),
    ],
)
def test_a_bad_recipe_is_named_with_its_step(tmp_path, recipe, said):
    (tmp_path / "r.toml").write_text(recipe)
    with pytest.raises((ValueError, TypeError), match=rf"r\.toml.*{said}"):
        dedup.read_recipe(tmp_path / "r.toml")


def test_json_lines_keep_their_bytes_in_python(tmp_path):
    records = [b'{"text" : "a",  "n": 1.50}\n', b'{"n":2, "text":"a"}\n', b'{"text":"\\u0062"}\n']
    (tmp_path / "a.jsonl").write_bytes(b"".join(records))
    docs = dedup.exact(dedup.read_jsonl(tmp_path / "a.jsonl"))
    dedup.write(docs, tmp_path / "out", removed=tmp_path / "gone")
    assert (tmp_path / "out/a.jsonl").read_bytes() == records[0] + records[2]
    assert (tmp_path / "gone/a.jsonl").read_bytes() == records[1]
    dedup.write(docs[["n"]], tmp_path / "some", removed=tmp_path / "others")
    assert (tmp_path / "some/a.jsonl").read_bytes() == b'{"n":1.5}\n{"n":null}\n'
    assert (tmp_path / "others/a.jsonl").read_bytes() == records[1]


def test_removed_rows_have_every_column_after_a_choice_of_columns(tmp_path):
    table = table_of(["a", "a"], extra=[1, 2])
    docs = dedup.exact(dedup.read(save(table, tmp_path / "in")))
    dedup.write(docs[["id"]], tmp_path / "out", removed=tmp_path / "gone")
    assert (load(tmp_path / "out"), load(tmp_path / "gone")) == (table[:1].select([0]), table[1:])


def test_text_without_spaces_needs_a_language_in_python_too(tmp_path):
    docs = dedup.read(save(table_of(["渡轮清晨离开港口，傍晚随着潮水返回。"] * 3), tmp_path / "in"))
    for finish in (dedup.write, lambda frame: frame.compute()):
        with pytest.raises(OptionError, match="language='cmn_Hani'"):
            finish(dedup.sentences(dedup.exact(docs)))


def test_a_threshold_in_a_dict_shows_in_the_summary(run):
    summary = dedup.write(dedup.minhash(dedup.read("in"), {"threshold": 0.5}))
    assert summary["configuration"][0]["threshold"] == 0.5


@pytest.mark.parametrize("threshold", [0, 9])
def test_stored_keys_serve_another_frequency_threshold(run, threshold):
    dedup.write(dedup.lines(dedup.read("in"), work_dir="work"))
    job = dedup.lines(dedup.read("in"), frequency_threshold=threshold, work_dir="work")
    assert dedup.write(job, "out")["steps"][0]["documents_reused"] == 300
    dedup.write(dedup.lines(dedup.read("in"), frequency_threshold=threshold), "expected")
    assert load("out") == load("expected")


@pytest.mark.parametrize("method", [lambda docs: docs, dedup.minhash], ids=["reader", "method"])
def test_dask_can_optimize_our_frames(run, scheduler, method):
    frame = method(dedup.read("in"))
    [optimized] = dask.optimize(frame)
    assert_frame_equal(optimized.compute(), frame.compute())
    with pytest.raises(OutputError, match=r"lies within|already reads"):
        dedup.write(optimized, "in", overwrite=True)


@pytest.mark.parametrize("name", ["sync", "threads"])
def test_a_job_runs_on_a_local_scheduler_within_a_workers_task(tmp_path, client, name):
    folder = save(table_of(corpus()), tmp_path / "in", 3)

    def job():
        return dedup.exact(dedup.read(folder))["id"].compute(scheduler=name).tolist()

    assert client.submit(job).result(timeout=120) == job()


def test_a_job_on_threads_and_files_imports_neither_the_cluster_nor_dask_frames(run):
    code = "import sys, daskdedup.dataframe as d; d.Job('in', ['exact'], output='out').run(); "
    code += "assert not {'distributed', 'dask.dataframe'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_explain_never_replaces_a_column(tmp_path):
    docs = dedup.read(save(table_of(["a"], dedup_step=["x"]), tmp_path / "in"))
    with pytest.raises(DataError, match="'dedup_step', a column that exists"):
        dedup.write(dedup.exact(docs), removed=tmp_path / "gone", explain=True)


def test_a_column_name_may_be_the_mark_of_an_earlier_step(tmp_path):
    pq.write_table(table_of(["menu\na", "menu\nb", "a"]), tmp_path / "a.parquet")
    dedup.Job(tmp_path / "a.parquet", output=tmp_path / "lines", format="jsonl").run()
    steps = [
        {
            "method": "lines",
            "frequency_threshold": 1,
            "spare_first": False,
            "spare_sentences": False,
            "mark": True,
        },
        {"method": "exact", "column": "lines_text", "keep": "max:id"},
    ]
    assert dedup.Job(tmp_path / "lines", steps).run()["documents_out"] == 2
