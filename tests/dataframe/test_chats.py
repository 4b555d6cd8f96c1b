"""Chats in the styles that data sets use: all are read, and all that they say counts."""

import json

import datasets
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskdedup.dataframe as dedup
from daskdedup import DataError
from daskdedup.inputs.columns import Column
from daskdedup.inputs.row_text import RowText
from support.files import put

QUESTION = "How long does it take to boil an egg at the top of a very tall mountain in winter?"
ASK = {"role": "user", "content": "Book me a flight."}


def lines(path, rows):
    return put(path, "".join(json.dumps(row) + "\n" for row in rows))


def count(source, step="exact", **options):
    [counts] = dedup.Job(source, [step], column="m", **options).run()["steps"]
    return counts["documents_in"] - counts["documents_removed"], counts["null_texts"]


def as_json(chats):
    texts = [[json.dumps(message) for message in chat] for chat in chats]
    return pa.array(texts, pa.list_(pa.string())).cast(pa.list_(pa.json_()))


def forms(chats, folder):
    """The same chats, as each kind of input holds them."""
    rows = [{"m": chat} for chat in chats]
    yield lines(folder / "chats.jsonl", rows)
    yield put(folder / "lists.parquet", {"m": as_json(chats)})
    yield put(folder / "whole.parquet", {"m": pa.array(map(json.dumps, chats), pa.json_())})
    yield rows


def test_both_styles_of_message_are_read_in_one_column(tmp_path):
    chats = [
        [ASK],
        [{"from": "human", "value": QUESTION}],
        [{"role": "user", "content": QUESTION}],
        [{"from": "human", "value": "Something else"}],
    ]
    leaks = {"method": "decontaminate", "benchmarks": {"test": [QUESTION]}}
    for source in forms(chats, tmp_path):
        assert count(source) == (3, 0)
        assert count(source, roles="user") == (3, 0)
        assert count(source, leaks) == (2, 0)


@pytest.mark.parametrize(
    "message",
    [
        lambda x: {"role": "assistant", "content": None, "refusal": x},
        lambda x: {"role": "assistant", "content": None, "function_calls": f"book({x})"},
        lambda x: {"role": "user", "content": "A cat?", "images": [x]},
        lambda x: {"role": "tool", "name": x, "content": "22"},
        lambda x: {"role": "user", "from": x, "content": "Hello"},
        lambda x: {"role": "model", "parts": [{"text": x}]},
        lambda x: {"role": "assistant", "content": "Yes", "never_heard_of": {"deep": [{x: 1}]}},
        lambda x: {"type": "function_call", "call_id": "c", "name": "book", "arguments": x},
        lambda x: {"type": "function_call_output", "call_id": "c", "output": x},
        lambda x: {"speaker": "narrator", "text": x},
    ],
)
def test_any_field_keeps_chats_apart(tmp_path, message):
    chats = [[ASK, message(city)] for city in ("Oslo", "Lima", "Oslo")]
    for source in forms(chats, tmp_path):
        assert count(source) == count(source, "minhash") == (2, 0)


def test_metadata_and_ignored_fields_do_not(tmp_path):
    chats = [[ASK | {"id": f"m{i}", "weight": i, "country": f"c{i}"}] for i in range(2)]
    for source in forms(chats, tmp_path):
        assert count(source) == (2, 0)
        assert count(source, ignore_field="country") == (1, 0)


def test_a_dataset_whose_messages_have_differing_keys_is_a_chat(tmp_path):
    def chat(city):
        call = {"function": {"name": "weather", "arguments": {"city": city}}}
        return {"m": [ASK, {"role": "assistant", "tool_calls": [call]}]}

    features = datasets.Features({"m": datasets.List(datasets.Json())})
    dataset = datasets.Dataset.from_list(list(map(chat, ["Oslo", "Lima", "Oslo"])), features)
    dataset.save_to_disk(tmp_path / "saved")
    assert dedup.exact(dataset, column="m").to_list() == dataset.to_list()[:2]
    assert count(tmp_path / "saved", "minhash") == (2, 0)


def test_python_objects_of_mixed_types_differ_by_their_names_too():
    arguments = [{"from": 1}, {"to": 1}, {"id": 1}, {"id": 2}, "none", b"\xff", {"to": 1}]
    rows = [{"m": [{"role": "assistant", "tool_calls": [{"args": each}]}]} for each in arguments]
    assert dedup.exact(rows, column="m") == rows[:-1]


def test_content_that_is_stored_as_bytes_is_still_text():
    chats = [[{"role": "user", "content": each}] for each in (QUESTION.encode(), b"\xff\xd8")]
    left = dedup.decontaminate(pa.table({"m": chats}), column="m", benchmarks={"test": [QUESTION]})
    assert left["m"].to_pylist() == chats[1:]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([["{not JSON"]]).cast(pa.list_(pa.json_())),
        pa.array([["plain words"]]).cast(pa.list_(pa.json_())),
        [[ASK | {"content": object()}]],
        [[ASK], "a string among the chats"],
    ],
)
def test_content_that_cannot_be_read_is_an_error(values):
    rows = [{"m": each} for each in values] if isinstance(values, list) else pa.table({"m": values})
    with pytest.raises(DataError, match="Column 'm'"):
        dedup.exact(rows, column="m")


WORDS = st.sampled_from(["", "a", "é\n", 'say "b"'])
ARGUMENTS = st.fixed_dictionaries(
    {},
    optional={
        "id": st.integers(-5, 5),
        "share": st.sampled_from([0.5, 2.0, 1e-9]),
        "on": st.booleans(),
        "grid": st.lists(st.lists(WORDS, max_size=2), max_size=2),
    },
)
PARTS = st.lists(
    st.fixed_dictionaries({"type": WORDS}, optional={"text": WORDS, "input": ARGUMENTS}), max_size=2
)
MESSAGES = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "gpt", None])},
    optional={"content": PARTS, "tool_calls": PARTS, "name": WORDS, "type": WORDS},
)


@given(st.lists(st.lists(MESSAGES, max_size=3), min_size=1, max_size=4))
def test_a_chat_has_the_same_text_as_arrow_values_and_as_json(chats):
    def read(values):
        documents = RowText((Column(("m",), values.type),)).documents(pa.table({"m": values}))
        return documents.fields[0].to_pylist()

    assert read(pa.array(chats)) == read(as_json(chats))
