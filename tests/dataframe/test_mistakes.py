"""Mistakes that would give a wrong result without a word, were they not refused."""

import os
from pathlib import Path

import pyarrow as pa
import pytest

import daskdedup.dataframe as dedup
from daskdedup import DataError, OptionError, OptionTypeError
from support.files import put
from support.jobs import save

ASKED = ["Why is the sky blue on a clear day?", "How far away is the moon from the earth?"]
CHATS = [
    {"m": [{"role": "user", "content": text}, {"role": "assistant", "content": "Hm."}], "q": text}
    for text in ASKED
]


@pytest.mark.parametrize(
    ("made", "others"),
    [
        ({"column": "m", "roles": ["user"]}, [{"column": "m", "roles": "gpt"}]),
        ({"column": ["m", "q"]}, [{"column": ["q", "m"]}, {"column": "q"}]),
    ],
)
def test_an_index_knows_how_its_texts_were_put_together(tmp_path, made, others):
    index = tmp_path / "index"
    dedup.Job(pa.Table.from_pylist(CHATS[:1]), "exact", save_index=index, **made).run()
    assert dedup.exact(CHATS, index=index, **made) == CHATS[1:]
    unnamed = {"column": "m"} if "roles" in made else {}
    assert dedup.exact(CHATS, index=index, **unnamed) == CHATS[1:]
    for options in others:
        with pytest.raises(OptionError, match=r"was made with .*, and this job has"):
            dedup.exact(CHATS, index=index, **options)


def test_a_misspelt_role_is_refused_and_an_absent_one_is_not():
    with pytest.raises(DataError, match="'asistant', but the chats have 'assistant'"):
        dedup.exact(CHATS, column="m", roles=["user", "asistant"])
    assert dedup.exact(CHATS, column="m", roles=["user", "tool"]) == CHATS


@pytest.mark.parametrize("method", [dedup.exact, dedup.minhash])
def test_prompts_are_found_in_chats(method):
    assert method(CHATS, column="m", roles=["user"], against=ASKED[:1]) == CHATS[1:]


def test_exact_needs_as_many_columns_on_both_sides():
    with pytest.raises(OptionError, match="as many columns"):
        dedup.exact(CHATS, column=["m", "q"], against=CHATS, against_column="q")


@pytest.mark.parametrize("benchmark", [["q.jsonl"], ["q.jsonl", "a", "b"], [Path("q")]])
def test_a_benchmarks_path_is_no_item(benchmark):
    with pytest.raises(OptionTypeError, match="path or frame, column"):
        dedup.decontaminate(ASKED, benchmarks={"q": benchmark})


def test_a_work_folder_sees_a_change_that_keeps_size_and_time(tmp_path):
    for second, kept in ("aaa", 1), ("bbb", 2):
        path = put(tmp_path / "a.jsonl", f'{{"text":"aaa"}}\n{{"text":"{second}"}}\n')
        os.utime(path, (1e9, 1e9))
        assert dedup.Job(path, "exact", work_dir=tmp_path / "work").run()["documents_out"] == kept


def test_the_other_corpus_never_becomes_an_input(run):
    save(pa.table({"content": ASKED}), "test")
    for line, message in [
        ("exact in --against test test -o out", "--against takes one value"),
        ("exact in --against in/0000.parquet -o out", "is both an input and in against"),
        ("exact in --against test -o out", "Set against_column to"),
    ]:
        status, printed = run(line)
        assert status and message in printed
    put(Path("test.jsonl"), '{"content": "a"}')
    assert "Set against_column to" in run("exact in --against test.jsonl -o out")[1]
    assert not Path("out").exists()


def test_source_files_are_written_back_beside_a_folder_that_looks_like_a_column(tmp_path):
    for name in "x=1/a.py", "b.py":
        put(tmp_path / "in" / name, name)
    dedup.Job(f"{tmp_path}/in/**/*.py", "exact", output=tmp_path / "out").run()
    assert [(tmp_path / "out" / n).read_text() for n in ("x=1/a.py", "b.py")] == [
        "x=1/a.py",
        "b.py",
    ]
