"""Two rows match only if each of their parts does."""

import random
from datetime import timedelta

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import daskdedup as dedup
from support import reports
from support.checked_twin import similarity
from support.words_twin import normalized

METHODS = [dedup.exact, dedup.minhash]


def story(seed, count=60):
    return " ".join(f"w{word}" for word in random.Random(seed).sample(range(10**5), count))


def edited(text):
    return f"{text} and so on"


def kept(method, columns, **options):
    table = pa.table(columns)
    table = table.append_column("row", [range(len(table))])
    return method(table, **{"column": list(columns)} | options)["row"].to_pylist()


def chat(question, answer, **more):
    return [{"role": "user", "content": question, **more}, {"role": "assistant", "content": answer}]


PASSAGE = story(0, 400)


def test_questions_on_one_passage_all_stay_but_a_copy_goes():
    columns = {
        "passage": [PASSAGE, PASSAGE, PASSAGE, edited(PASSAGE)],
        "question": ["Who kept bees?", "What was planted?", story(1, 9), "who kept bees"],
    }
    assert kept(dedup.minhash, columns) == [0, 1, 2]
    assert kept(dedup.minhash, columns, parts=False) == [0]


def test_a_chat_has_two_parts():
    answer = story(1, 400)
    chats = [
        chat(story(2, 12), answer),
        chat(story(3, 12), answer),
        chat(story(2, 12), edited(answer)),
        chat(PASSAGE, "Yes."),
        chat(PASSAGE, "No."),
    ]
    assert kept(dedup.minhash, {"messages": chats}) == [0, 1, 3, 4]


@pytest.mark.parametrize("parts", [True, False])
def test_the_report_says_which_similarity_it_shows(tmp_path, parts):
    rows = [{"a": PASSAGE, "b": story(1)}, {"a": PASSAGE, "b": edited(story(1))}]
    page = tmp_path / "report.html"
    dedup.Job(rows, ["minhash"], column=["a", "b"], parts=parts, report=page).run()
    said, of_part = reports.words(reports.parse(page)), similarity(rows[0]["b"], rows[1]["b"])
    assert (f"{of_part:.1%}" in said) == ("the least similar part" in said) == parts


def part_similarity(a, b):
    words = [normalized(each or "").split() for each in (a, b)]
    return similarity(a, b) if min(map(len, words)) >= 5 else float(words[0] == words[1])


@settings(max_examples=25)
@given(st.data())
def test_the_similarity_is_the_least_of_the_parts(data):
    long = st.sampled_from([story(1), edited(story(1)), story(1, 55), story(2)])
    any_length = long | st.sampled_from([None, "", "Yes.", "yes", "no", "a b c d e"])
    rows = data.draw(st.lists(st.tuples(long, any_length), min_size=2, max_size=12))
    columns = {"a": [a for a, _ in rows], "b": pa.array([b for _, b in rows], pa.string())}
    table = pa.table({"id": range(len(rows)), **columns})
    marked = dedup.minhash(table, column=["a", "b"], mark=True, id_column="id").to_pylist()
    for row in marked:
        least = min(map(part_similarity, rows[row["id"]], rows[row["minhash_survivor"]]))
        assert row["minhash_keep"] or row["minhash_similarity"] == least >= 0.7
    stay = [rows[row["id"]] for row in marked if row["minhash_keep"]]
    assert len(set(stay)) == len(stay)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("first", "other"),
    [
        (True, False),
        (1.5, -1.5),
        (timedelta(1), timedelta(2)),
        (list(range(500)), [*range(499), 7]),
        ([0.5, 1.0], [1.0, 0.5]),
        (b"\x89PNG" + bytes(500), b"\x89PNG" + bytes(499) + b"\x01"),
        ({"bytes": b"\xff1", "path": "a.png"}, {"bytes": b"\xff2", "path": "a.png"}),
        ({"role": "user", "content": PASSAGE}, {"role": "user", "content": edited(PASSAGE)}),
    ],
    ids=["boolean", "float", "duration", "tokens", "floats", "bytes", "image", "message"],
)
def test_what_is_not_text_must_be_equal(method, first, other):
    values = [first, other, first, None, None]
    assert kept(method, {"text": [PASSAGE] * 5, "value": values}) == [0, 1, 3]
    assert kept(dedup.exact, {"value": values}) == [0, 1, 3, 4]


def test_a_near_copy_is_found_among_many_rows_that_differ_only_in_a_label():
    columns = {"text": [PASSAGE] * 200 + [edited(PASSAGE)], "label": [*range(200), 150]}
    assert kept(dedup.minhash, columns) == list(range(200))


def test_numbers_are_not_normalised_where_they_are_not_text():
    columns = {"text": ["a", "A", "a"], "score": [1.5, 1.5, 2.5]}
    assert kept(dedup.exact, columns, norm_numbers=True) == [0, 2]


@pytest.mark.parametrize("method", METHODS)
def test_one_prompt_with_different_images_stays(method):
    def ask(text, url):
        content = [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}]
        return [{"role": "user", "content": content}]

    image = "data:image/png;base64," + story(5, 900).replace(" ", "/")
    chats = [ask(PASSAGE, "1.png"), ask(PASSAGE, "2.png"), ask(PASSAGE, "1.png")]
    chats += [ask(story(1, 9), image), ask(story(2, 9), image)]
    assert kept(method, {"messages": chats}) == [0, 1, 3, 4]


@pytest.mark.parametrize("method", METHODS)
def test_a_null_beside_other_columns_is_an_empty_string(method):
    assert kept(method, {"a": ["Hi"] * 3, "b": ["", None, "x"]}) == [0, 2]


def test_rows_are_compared_whole_with_references_of_another_shape():
    columns = {"a": [story(1), story(3)], "b": [story(2), story(4)]}
    against = pa.table({"text": [f"{story(1)} {story(2)}"]})
    assert kept(dedup.minhash, columns, against=against, against_column="text") == [1]


def test_an_index_keeps_the_parts_apart(tmp_path):
    old = pa.table({"passage": [PASSAGE], "question": [story(1, 9)], "label": [1]})
    dedup.write_index(old, tmp_path / "index", "minhash", column=old.column_names)
    columns = {
        "passage": [edited(PASSAGE)] * 3,
        "question": [story(1, 9), story(2, 9), story(1, 9)],
        "label": [1, 1, 2],
    }
    assert kept(dedup.minhash, columns, index=tmp_path / "index", index_only=True) == [1, 2]


LICENCE = story(7, 150)
BODIES = "int add(int a, int b) { return a + b; }\n", "void stop(void) { exit(1); }\n"


@pytest.mark.parametrize(
    "header",
    [
        f"/*\n * {LICENCE}\n */\n",
        f"// {LICENCE}\r\n//\r\n// More.\r\n\r\n",
        f"\ufeff#!/usr/bin/env python\n#\n# {LICENCE}\n",
        f"<?php\n/** {LICENCE} */ ",
        f"<?xml version='1.0'?>\n<!-- {LICENCE} -->\n",
        f"-- {LICENCE}\n",
        f";; {LICENCE}\n",
        f'"""Copyright "we": {LICENCE}"""\n',
    ],
    ids=lambda header: header[:4],
)
def test_a_licence_makes_no_source_files_alike(header):
    texts = [header + BODIES[0], header + BODIES[1], BODIES[0], header, header + " ", header]
    assert kept(dedup.minhash, {"text": texts}, preset="code") == [0, 1, 3, 4]


@pytest.mark.parametrize("line", ["#include <{}.h>", "#define {} 1", "#[{}]", '"""{}"""', "--{}"])
def test_code_that_starts_like_a_comment_counts(line):
    texts = [f"{line.format(story(seed))}\n{BODIES[0]}" for seed in (1, 2)]
    assert kept(dedup.minhash, {"text": texts}, preset="code") == [0, 1]
