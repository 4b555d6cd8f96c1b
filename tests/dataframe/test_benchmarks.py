"""`decontaminate` as a function, a command and a step."""

import json
import pickle
import re
from collections import Counter

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import daskdedup.dataframe as dedup
from daskdedup.dataframe.benchmarks import read_benchmarks
from daskdedup.errors import DataError, InputError, OptionError, OptionTypeError, OutputError
from daskdedup.files.read.partitions import FilePartition
from daskdedup.inputs.benchmark_sources import BenchmarkSource
from daskdedup.methods.decontaminate import Decontaminate
from daskdedup.methods.decontaminate.table import Analysis
from support.jobs import load, save, table_of
from support.reports import find, parse, report, texts, words

LONG = (
    "A baker makes 48 rolls each morning and sells them in bags of 6 for 3 dollars a bag. How much "
    "does she earn in a week?"
)
STOCK = "What is your favorite color?"
QUESTIONS = ["Why?", LONG, None, STOCK, "Which river flows through the most capitals?", LONG]
CODE = ["def add(a, b): return the sum of a and b"]
TEXTS = [
    "Nothing to see on this page at all.",
    f"Homework. {LONG.replace('she', 'he')} Show your work.",
    None,
    f"Quiz: {STOCK} Mine is blue.",
    f"{CODE[0]}\n{STOCK}",
    "Nothing to see on this page at all.",
]
BENCHMARKS = {"quiz": QUESTIONS, "code": CODE}
CLEAN = [0, 2, 5]


@pytest.fixture
def folder(tmp_path, run, small_tasks):
    save(table_of(TEXTS), tmp_path / "pages", 3)
    pq.write_table(pa.table({"question": QUESTIONS, "n": range(6)}), tmp_path / "quiz.parquet")
    (tmp_path / "code.jsonl").write_text(json.dumps({"task": {"prompt": CODE[0]}}) + "\n")
    return tmp_path


BOTH = "--benchmark quiz.parquet question --benchmark code.jsonl task.prompt"


def kept(benchmarks, **options):
    frame = dedup.decontaminate(dedup.read("pages"), benchmarks=benchmarks, **options)
    return frame["id"].compute().tolist()


def test_marks_name_the_benchmark_the_item_and_the_overlap(folder, scheduler):
    frame = dedup.decontaminate(dedup.read("pages"), benchmarks=BENCHMARKS, mark=True)
    marked = pa.table(frame.compute().filter(like="decontaminate").reset_index(drop=True))
    assert marked.to_pydict() == {
        "decontaminate_keep": [True, False, True, False, False, True],
        "decontaminate_benchmark": [None, "quiz", None, "quiz", "code", None],
        "decontaminate_item": [None, 1, None, 3, 0, None],
        "decontaminate_overlap": [None, 22 / 27, None, 1, 1, None],
    }


def test_the_command_explains_and_counts(folder, run):
    status, printed = run(
        f"decontaminate pages -o out {BOTH} --removed gone --explain --id-column id --summary sum"
    )
    assert status == 0
    assert load("out")["id"].to_pylist() == CLEAN
    assert load("gone").drop_columns("text").to_pydict() == {
        "id": [1, 3, 4],
        "dedup_step": ["decontaminate"] * 3,
        "dedup_match": ["quiz:1", "quiz:3", "code:0"],
        "dedup_similarity": [22 / 27, 1, 1],
    }
    summary = json.loads((folder / "sum").read_text())
    [step] = summary["steps"]
    assert (summary["documents_in"], summary["documents_out"]) == (6, 3)
    assert [each.pop("items_only_whole") for each in step["benchmarks"].values()] == [0, 0]
    assert step["benchmarks"] == {
        "quiz": {"documents": 3, "items": 6, "items_found": 3, "items_too_short": 2},
        "code": {"documents": 1, "items": 1, "items_found": 1, "items_too_short": 0},
    }
    assert step["frequent_items"][0] == {"benchmark": "quiz", "item": 3, "documents": 2}
    assert "quiz: 3 of 6 items found, in 3 documents. 2 too short to look for." in printed


@pytest.mark.parametrize("order", [1, -1])
def test_it_is_a_step_before_or_after_another(folder, run, order):
    steps = " ".join([f"--step 'decontaminate {BOTH}'", "--step exact"][::order])
    assert run(f"run pages -o out {steps} --removed gone --explain --report r.html")[0] == 0
    assert load("out")["id"].to_pylist() == [0, 2]
    matches = ["quiz:1", "quiz:3", "code:0", f"{folder}/pages/0000.parquet:0"]
    assert load("gone")["dedup_match"].to_pylist() == matches


def test_a_recipe_names_benchmarks(folder, run):
    (folder / "recipe.toml").write_text(
        f"""[[steps]]
        method = "decontaminate"
        benchmarks.quiz = ["quiz.parquet", "question"]
        benchmarks.code = ["{CODE[0]}", "short"]"""
    )
    assert run("run pages -o out --recipe recipe.toml")[0] == 0
    assert load("out")["id"].to_pylist() == CLEAN


@pytest.mark.parametrize(
    "source",
    [
        lambda: ("quiz.parquet", "question"),
        lambda: (["quiz.parquet"], ["question"]),
        lambda: (pd.DataFrame({"question": QUESTIONS, "mixed": [1, "a"] * 3}), "question"),
        lambda: (pq.read_table("quiz.parquet"), "question"),
        lambda: (dedup.read("quiz.parquet"), "question"),
        lambda: (dd.read_parquet("quiz.parquet"), "question"),
        lambda: pd.Series(QUESTIONS),
        lambda: pa.array(QUESTIONS),
        lambda: iter(QUESTIONS),
    ],
)
def test_benchmarks_come_as_files_frames_and_lists(folder, source):
    assert kept({"quiz": source()}) == CLEAN


def test_an_item_may_be_several_columns(folder):
    halves = pa.table({"a": ["What is your", None], "b": ["favorite color? Mine is blue", "Mine"]})
    assert kept({"quiz": (halves, ["a", "b"])}) == [0, 1, 2, 4, 5]


def test_documents_and_items_may_be_chats_and_lists(folder, run):
    def chat(*turns):
        return [{"role": role, "content": content} for role, content in turns]

    rows = [
        {"title": "Rolls", "chat": chat(("user", LONG), ("assistant", "168"))},
        {"title": "What is your", "chat": chat(("user", "favorite color"))},
        {"title": "Pick one", "chat": chat(("user", "red, green or\nblue"))},
        {"title": "Pick one", "chat": chat(("user", "red, green or grey"))},
    ]
    quiz = [{"turns": chat(("user", each))} for each in (LONG, STOCK)]
    choices = [{"question": "Pick one", "choices": ["red", "green", "or blue"]}]
    for name, records in ("chats", rows), ("quiz", quiz), ("choices", choices):
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    both = "--benchmark quiz.jsonl turns --benchmark choices.jsonl question,choices"
    line = f"decontaminate chats.jsonl --column title --column chat {both} --report r.html"
    assert run(f"{line} --removed gone --explain")[0] == 0
    assert dedup.read("gone")["dedup_match"].compute().tolist() == ["quiz:0", "quiz:1", "choices:0"]
    assert LONG in texts(parse(folder / "r.html"), "del")


def test_a_frame_in_memory_comes_back_as_its_own_type():
    clean = dedup.decontaminate(table_of(TEXTS), benchmarks=BENCHMARKS)
    assert clean["id"].to_pylist() == CLEAN


def test_a_changed_benchmark_is_not_taken_for_the_old_one(folder):
    def job(items):
        steps = [{"method": "decontaminate", "benchmarks": {"test": items}}, "exact"]
        return dedup.Job("pages", steps, work_dir="work").run()["documents_out"]

    assert [job(QUESTIONS), job(CODE), job([])] == [2, 4, 5]


def test_the_corpus_is_read_once_and_the_table_made_once(folder, monkeypatch):
    calls = Counter()

    def counted(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a: calls.update([name]) or function(*a))

    counted(FilePartition, "read")
    counted(Decontaminate, "tabulate")
    counted(Analysis, "of")
    frame = dedup.decontaminate(dedup.read("pages"), benchmarks=BENCHMARKS)
    dedup.write(frame, "out", removed="gone", explain=True, report="r.html")
    assert calls == {"read": 3, "tabulate": 1, "of": 1}


def test_the_table_travels_to_a_worker_once(folder, client):
    def received(dask_worker):
        keys = (key for each in dask_worker.transfer_incoming_log for key in each["keys"])
        return sum("decontaminate-table" in str(key) for key in keys)

    before = sum(client.run(received).values())
    save(table_of(TEXTS * 4), "many", 24)
    with dask.config.set(scheduler=client):
        dedup.write(dedup.decontaminate(dedup.read("many"), benchmarks=BENCHMARKS), "out")
    assert sum(client.run(received).values()) - before == 1  # the other worker made it


def test_only_one_task_carries_the_items(folder):
    carriers = []

    def scheduler(graph, keys, **options):
        tasks = dict(graph if isinstance(graph, dict) else graph.__dask_graph__())
        carriers.extend(key for key, task in tasks.items() if b"capitals" in pickle.dumps(task))
        return dask.get(tasks, keys)

    steps = [{"method": "decontaminate", "benchmarks": BENCHMARKS}, "exact"]
    with dask.config.set(scheduler=scheduler):
        dedup.Job("pages", steps, output="out").run()
    assert len(carriers) == 1


def test_the_summary_has_neither_items_nor_credentials(folder):
    benchmarks = {"quiz": QUESTIONS, "code": ("code.jsonl", "task.prompt")}
    frame = dedup.read("pages")
    frame = dedup.decontaminate(frame, benchmarks=benchmarks, storage_options={"key": "hunter2"})
    summary = dedup.write(frame)
    assert summary["configuration"][0]["benchmarks"] == [
        "quiz: a list",
        f"code: {folder}/code.jsonl (task.prompt)",
    ]
    assert not any(text in json.dumps(summary) for text in ("hunter2", "baker", "capitals"))


def test_a_benchmark_is_read_from_s3_and_its_credentials_go_nowhere_else(folder, s3, web):
    s3.fs.put_file("quiz.parquet", url := f"{s3.bucket()}/quiz.parquet")
    quiz = {"quiz": (url, "question")}
    assert kept(quiz, storage_options=s3.options) == CLEAN
    with pytest.raises(OptionError, match="would be sent to http and s3"):
        kept(quiz | {"web": (f"{web.url}/a.jsonl", "q")}, storage_options=s3.options)
    assert not web.requests


@pytest.mark.parametrize("option", ["output", "removed", "report", "summary"])
@pytest.mark.parametrize("opened", [str, dedup.read, dd.read_parquet])
def test_no_output_replaces_a_benchmark(folder, option, opened):
    save(pa.table({"question": QUESTIONS}), "tests")
    step = {"method": "decontaminate", "benchmarks": {"quiz": (opened("tests"), "question")}}
    path = "tests" if option in ("output", "removed") else "tests/0000.parquet"
    with pytest.raises(OutputError, match="tests"):
        dedup.Job("pages", [step], overwrite=True, **{option: path}).run()
    assert load("tests")["question"].to_pylist() == QUESTIONS


@pytest.mark.parametrize(
    ("benchmarks", "error", "message"),
    [
        (None, OptionError, "needs a --benchmark"),
        ({}, OptionError, "needs a --benchmark"),
        (QUESTIONS, OptionTypeError, "benchmarks must be"),
        ({"quiz": "quiz.parquet"}, OptionTypeError, "path or frame, column"),
        ({"quiz": pd.DataFrame({"q": QUESTIONS})}, OptionTypeError, "path or frame, column"),
        ({"quiz": (3, "q")}, InputError, "Dataset.*not int"),
        ({"quiz": ("quiz.parquet", "questoin")}, DataError, "'quiz'.*'question'"),
        ({"quiz": ("code.jsonl", "prompt")}, DataError, "'quiz'.*'prompt'.*'task"),
        ({"quiz": (pd.DataFrame({"q": ["a"]}), "x")}, DataError, "'quiz'.*'q'"),
        ({"quiz": ("quiz.parquet", "n")}, DataError, "'quiz'.*not text"),
        ({"quiz": [LONG, 3, LONG]}, DataError, "'quiz'.*one type"),
        ({"quiz": [b"a", b"b", b"\xff"]}, DataError, "'quiz': item 2 is not UTF-8"),
    ],
)
def test_bad_benchmarks_are_refused_at_once(folder, benchmarks, error, message):
    with pytest.raises(error, match=message):
        dedup.decontaminate(dedup.read("pages"), benchmarks=benchmarks)


def test_too_much_text_is_refused():
    sources = dict.fromkeys(["quiz", "again"], BenchmarkSource(QUESTIONS))
    with pytest.raises(DataError, match=r"'again'.*over 400 bytes"):
        read_benchmarks(sources, max_bytes=400)


def test_stock_questions_are_counted_as_too_short():
    stock = "Which of the following is true?"
    questions = [stock, f"Cats purr. {stock}", f"Dogs bark. {stock}", *[LONG] * 101]
    step = {"method": "decontaminate", "benchmarks": {"quiz": questions}}
    summary = dedup.Job(pd.DataFrame({"text": questions}), [step]).run()
    counts = summary["steps"][0]["benchmarks"]["quiz"]
    assert (counts["items_found"], counts["items_too_short"]) == (2, 102)


def test_a_note_says_that_a_benchmark_is_empty():
    step = {"method": "decontaminate", "benchmarks": {"quiz": []}}
    [note] = dedup.Job([{"text": "A page."}], [step]).run()["notes"]
    assert note.startswith("The benchmark quiz has no items")


def test_notes_point_at_a_wrong_column_and_at_a_stock_phrase():
    frame = dd.from_pandas(pd.DataFrame({"text": [STOCK] * 100}), npartitions=2)
    benchmarks = {"quiz": QUESTIONS, "letters": ["A", "B", "C"]}
    wrong, stock = dedup.write(dedup.decontaminate(frame, benchmarks=benchmarks))["notes"]
    assert "3 items of letters" in wrong
    assert "Item 3 of quiz is in 100 documents" in stock and stock.endswith(f'"{STOCK}"')


@pytest.mark.parametrize(
    ("copies", "named"),
    [
        ([40, 3, 2, 1], [0]),
        ([40, 30], [0, 1]),
        ([9, 1], []),
        ([40] * 20, []),
        ([400] + [40] * 19, [0]),
    ],
)
def test_the_terminal_names_an_item_in_far_more_documents_than_the_others(copies, named):
    questions = [f"Is {i} more than {i} or not?" for i in range(30)]
    frame = pd.DataFrame({"text": [questions[i] for i, n in enumerate(copies) for _ in range(n)]})
    step = {"method": "decontaminate", "benchmarks": {"quiz": questions + questions[:1] * 3}}
    summary = dedup.Job(frame, [step]).run()
    assert [each["item"] for each in summary["steps"][0]["stock_phrases"]] == named
    assert re.findall(r"Item (\d+) of quiz is in", repr(summary)) == list(map(str, named))


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "tsv", "parquet", "arrow", "jsonl.gz"])
def test_leaked_items_lists_every_item_that_was_found(folder, run, suffix):
    assert run(f"decontaminate pages {BOTH} --leaked-items leaked.{suffix}")[0] == 0
    rows = dedup.read(f"leaked.{suffix}").compute().astype(str).to_numpy().tolist()
    assert rows == [["quiz", "1", "1"], ["quiz", "3", "2"], ["quiz", "5", "1"], ["code", "0", "1"]]


def test_leaked_items_is_committed_with_the_output_and_covers_all_steps(folder):
    steps = [{"method": "decontaminate", "benchmarks": {k: v}} for k, v in BENCHMARKS.items()]
    dedup.Job("pages", ["exact", *steps[::-1]], output="out", leaked_items="l.parquet").run()
    assert pq.read_table("l.parquet").to_pydict() == {
        "benchmark": ["code", "quiz", "quiz", "quiz"],
        "item": [0, 1, 3, 5],
        "documents": [1, 1, 1, 1],
    }


def test_leaked_items_has_its_columns_if_nothing_was_found(folder):
    frame = dedup.decontaminate(
        dedup.read("pages"), benchmarks={"none": ["Is it not in any page?"]}
    )
    dedup.write(frame, leaked_items="leaked.csv")
    assert pd.read_csv("leaked.csv").to_dict("list") == {
        "benchmark": [],
        "item": [],
        "documents": [],
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"decontaminate pages {BOTH} --leaked-items leaked.txt", "must give its format"),
        (f"decontaminate pages {BOTH} --leaked-items quiz.parquet", "overlaps"),
        ("exact pages --leaked-items leaked.csv", "needs a decontaminate step"),
    ],
)
def test_leaked_items_is_refused_before_the_job(folder, run, line, message):
    status, printed = run(f"{line} -o out")
    assert status
    assert message in printed
    assert not (folder / "out").exists()


@pytest.mark.parametrize("role", ["system", "user", "assistant", "tool"])
def test_every_role_of_a_chat_is_searched(role):
    chats = pa.table({"m": [[{"role": role, "content": LONG}, {"role": "user", "content": "Hi"}]]})
    options = {"column": "m", "benchmarks": {"quiz": [LONG]}}
    assert len(dedup.decontaminate(chats, **options)) == 0
    assert len(dedup.decontaminate(chats, **options, roles="user")) == (role != "user")
    assert len(dedup.decontaminate(chats, **options, preset="datatrove")) == (role == "system")


def test_the_report_shows_an_item_beside_its_passage(tmp_path):
    chinese = "今天上午城里下了一场大雨河水"
    pages = [*TEXTS, f"{'Far before. ' * 500}<b>{LONG}</b> After.", f"据说{chinese}涨得很快"]
    benchmarks = BENCHMARKS | {"<i>": [chinese]}
    page = report(tmp_path, pages, lambda f: dedup.decontaminate(f, benchmarks=benchmarks), 2)
    shown = {
        texts(each, "source")[1].split()[1]: (texts(each, "text")[0], texts(each, "del")[0])
        for each in find(page, "found")
    }
    assert shown["3"] == (STOCK, STOCK)
    assert shown["6"] == (LONG, LONG)
    assert shown["7"] == (chinese, chinese)
    assert [words(each) for each in find(find(page, "passages")[0], "li")] == [
        f"2{LONG}quiz item 1",
        f"2{STOCK}quiz item 3",
    ]
    assert texts(find(page, "benchmarks")[0], "tr")[1:] == ["quiz62034", "code10011", "<i>10011"]


def test_an_item_without_a_run_is_found_only_whole_and_counted_so():
    items = ["Can sharks get cancer?", "Do sharks ever get cancer?", "Are sharks fish?"]
    rows = [{"text": text} for item in items for text in (item, f"Tell me this. {item}")]
    assert dedup.decontaminate(rows, benchmarks={"quiz": items}) == [rows[1], *rows[4:]]
    summary = dedup.Job(rows, [{"method": "decontaminate", "benchmarks": {"quiz": items}}]).run()
    assert "1 too short to look for. 1 too short to find within a longer text." in repr(summary)
