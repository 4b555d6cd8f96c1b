"""The text of a row may come from several columns, lists of strings and chats."""

import random
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskdedup.dataframe as dedup
from daskdedup import DataError, OptionError
from support.jobs import load, save
from support.reports import find, parse, texts


def story(seed, count=40):
    return " ".join(f"w{word}" for word in random.Random(seed).sample(range(10**5), count))


def chat(*turns, keys=("role", "content")):
    return [dict(zip(keys, turn, strict=True)) for turn in turns]


def kept(method, rows, **options):
    """Positions, from a table and from the Python objects alike."""
    records = [row | {"id": i} for i, row in enumerate(rows)]
    found = [row["id"] for row in method(records, **options)]
    assert method(pa.Table.from_pylist(records), **options)["id"].to_pylist() == found
    return found


FIELD = st.sampled_from(["", "a", "A", "b", "ab", "a b", "\n\n", "a\n\nb"])
TURN = st.tuples(st.sampled_from(["system", "user"]), FIELD)
ROW = st.tuples(
    st.none() | FIELD, st.none() | st.lists(FIELD, max_size=2), st.lists(TURN, max_size=2)
)
SCHEMA = pa.schema(
    {
        "one": pa.string_view(),
        "list": pa.large_list(pa.string()),
        "chat": pa.list_(pa.struct({"role": pa.string(), "content": pa.string()})),
        "id": pa.int64(),
    }
)


@given(
    st.lists(ROW, min_size=1, max_size=4).flatmap(lambda r: st.lists(st.sampled_from(r))),
    st.booleans(),
)
def test_rows_are_copies_only_if_every_field_is(rows, normalize):
    records = [{"one": a, "list": b, "chat": chat(*c), "id": i} for i, (a, b, c) in enumerate(rows)]
    table = pa.Table.from_pylist(records[:1] + records, SCHEMA)[1:]

    def norm(text):
        return " ".join(text.lower().split()) if normalize and text else text

    keys = [(norm(a), [*map(norm, b or [])], [(r, norm(t)) for r, t in c]) for a, b, c in rows]
    empty = [not (a or any(b) or any(text for _, text in c)) for a, b, c in keys]
    result = dedup.exact(table, column=["one", "list", "chat"], normalize=normalize)
    assert result["id"].to_pylist() == [
        i for i, key in enumerate(keys) if keys.index(key) == i or empty[i]
    ]


@pytest.mark.parametrize("method", [dedup.exact, dedup.minhash])
def test_fields_never_run_into_each_other(method):
    pairs = [("ab", "c"), ("a", "bc"), ("a\n\nb", "c"), ("a", "b\n\nc"), ("x", None), (None, "x")]
    rows = [{"a": a, "b": b} for a, b in [*pairs, *pairs, ("", ""), ("", "")]]
    assert kept(method, rows, column=["a", "b"]) == [0, 1, 2, 3, 4, 5, 12, 13]


@pytest.mark.parametrize(
    ("keys", "user"), [(("role", "content"), "user"), (("from", "value"), "human")]
)
def test_a_shared_system_prompt_makes_no_chats_alike(keys, user):
    prompts = [story(0, 200)] * 50 + [story(1)]
    rows = [
        {"m": chat(("system", p), (user, story(2 + i % 50, 9)), keys=keys)}
        for i, p in enumerate(prompts)
    ]
    assert kept(dedup.minhash, rows, column="m") == list(range(50))
    both = {"column": "m", "roles": ["system", "user"]}
    assert kept(dedup.minhash, rows, **both) == list(range(51))
    assert kept(dedup.minhash, rows, **both, parts=False) == [0, 50]
    assert kept(dedup.exact, rows, column="m") == list(range(51))
    assert kept(dedup.exact, rows, column="m", roles="user") == list(range(50))


def test_chats_differ_by_their_images_and_calls_but_not_by_notes_about_them():
    def row(url="a.png", city="Oslo", at=0):
        parts = [
            {"type": "text", "text": "Where?"},
            {"type": "image_url", "image_url": {"url": url}},
        ]
        call = {
            "id": f"call{at}",
            "function": {"name": "look", "arguments": {"city": city, "n": 1}},
        }
        return {
            "m": [
                {"role": "user", "content": parts, "timestamp": at},
                {"role": "assistant", "content": None, "tool_calls": [call]},
            ]
        }

    rows = [row(), row(url="b.png"), row(city="Rome"), row(at=1)]
    assert kept(dedup.exact, rows, column="m") == [0, 1, 2]
    plain = [{"m": chat(("user", said))} for said in ("Hi", [{"type": "text", "text": "Hi"}])]
    assert dedup.exact(rows + plain, column="m") == [*rows[:3], plain[0]]


def test_calls_differ_by_the_names_and_the_nesting_of_their_arguments():
    arguments = [{"id": 1}, {"id": 2}, {"to": 1}, {"type": "a"}, {"type": "b"}]
    arguments += [{"grid": [[1], [2]]}, {"grid": [[1, 2]]}, {"id": 1}]
    calls = [{"function": {"name": "get", "arguments": each}} for each in arguments]
    rows = [{"m": [{"role": "assistant", "content": None, "tool_calls": [c]}]} for c in calls]
    assert kept(dedup.exact, rows, column="m") == list(range(7))


def test_a_repeated_column_option_compares_all_and_the_report_names_them(run):
    rows = [("Translate.", story(n), story(n + 9)) for n in (0, 1, 0)]
    table = pa.Table.from_pylist(
        [dict(zip(("task", "input", "output"), r, strict=True)) for r in rows]
    )
    table = table.append_column("m", [[chat(("user", "Hi"), ("assistant", "Yes"))] * 3])
    save(table, "set", 2)
    columns = "--column task --column input --column m"
    for method in "exact", "minhash":
        assert run(f"{method} set -o {method} {columns} --keep longest --report r.html -q") == (
            0,
            "",
        )
        assert load(method).to_pylist() == table[:2].to_pylist()
        shown = texts(find(parse(Path("r.html")), "cluster")[0], "text")[0]
        assert shown == f"[task] Translate.\n[input] {story(0)}\n[m user] Hi\n[m assistant] Yes"


def test_a_benchmark_item_is_found_in_a_chat():
    rows = [{"m": chat(("user", text))} for text in (story(0), f"Solve: {story(1)}")]
    assert kept(dedup.decontaminate, rows, column="m", benchmarks={"test": [story(1)]}) == [0]


def test_a_role_that_no_chat_has_shows_in_the_counts():
    table = pa.table({"m": [chat(("user", "Hi"))] * 2})
    [step] = dedup.Job(table, ["exact"], column="m", roles="critic").run()["steps"]
    assert (step["null_texts"], step["documents_removed"]) == (2, 0)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (dedup.lines, {"column": "m"}, "lines edits one string a row"),
        (dedup.sentences, {"column": ["a", "m"]}, "sentences edits one column"),
        (dedup.lines, {"column": "numbers"}, "not text. Set column to one of: 'a', 'm'"),
        (dedup.exact, {"column": "a", "roles": "user"}, "needs a column of chat messages"),
        (dedup.exact, {"column": ["a", "a"]}, "each column once"),
        (dedup.exact, {"column": []}, "each column once"),
    ],
)
def test_what_cannot_be_done_with_such_rows_is_refused(tmp_path, method, options, message):
    table = pa.table({"a": ["x"], "m": [chat(("user", "Hi"))], "numbers": [[1]]})
    with pytest.raises((DataError, OptionError), match=message):
        method(dedup.read(save(table, tmp_path)), **options)


def test_invalid_utf8_in_a_message_is_located(tmp_path):
    items = pa.array([b"fine", b"fine", b"caf\xe9"]).view(pa.string())
    docs = dedup.read(save(pa.table({"m": pa.ListArray.from_arrays([0, 2, 3], items)}), tmp_path))
    with pytest.raises(DataError, match=r"0000\.parquet.*row 2.*UTF-8"):
        dedup.exact(docs, column="m").compute()
