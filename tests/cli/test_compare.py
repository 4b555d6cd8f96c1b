from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import daskdedup as dedup

A, B = "one two three four five six seven eight", "One two three four five six seven nine"
WORDS = st.lists(st.sampled_from(["a", "b", "B!"]), max_size=12).map(" ".join)


@settings(max_examples=15)
@given(WORDS, WORDS)
def test_the_similarity_is_that_of_a_job(a, b):
    search = {"threshold": 0.01, "num_buckets": 128, "hashes_per_bucket": 1}
    _, row = dedup.minhash([{"text": a}, {"text": b}], mark=True, n_grams=2, **search)
    assert dedup.compare(a, b, n_grams=2) == (row["minhash_similarity"] or 0)


def test_options_rows_and_chats_count_as_in_minhash():
    assert (dedup.compare(A, B), dedup.compare(A, B, lowercase=False)) == (3 / 5, 2 / 6)
    assert dedup.compare({"q": A, "a": A}, {"q": A, "a": B}, column=["q", "a"]) == 3 / 5
    chats = ([{"role": "user", "content": A}, {"role": "assistant", "content": x}] for x in "yn")
    assert dedup.compare(*chats) == 0
    with pytest.raises(TypeError, match="mark"):
        dedup.compare(A, B, mark=True)


def test_the_command_takes_texts_files_and_rows(run):
    Path("a.txt").write_text(A)
    dedup.write(["x", B], "rows", format="jsonl")
    [file] = Path("rows").iterdir()
    for arguments in f"'{A}' '{B}'", f"a.txt {file}:1":
        status, printed = run(f"compare {arguments} --threshold 0.6")
        assert status == 0
        assert "Similarity: 0.600, which reaches the threshold of 0.6." in printed
        assert "shares a bucket is 9" in printed
        assert "A job may still keep both" in printed
        assert "six seven [-eight-]{+nine+}" in printed
    assert "has 2 rows, which count from 0" in run(f"compare a.txt {file}:2")[1]
    assert "matches only an identical text" in run("compare 'a\x1b[2J' b")[1]
    assert "\x1b" not in run("compare 'a\x1b[2J' b")[1]


def test_a_mistyped_path_is_not_taken_for_a_text(run):
    for path, row in ("no.parquet", ":1"), ("no.txt", ""), ("my rows.csv", ":0"), ("a/b", ""):
        status, printed = run(f"compare '{path}{row}' '{A}'")
        assert status != 0
        assert f"There is no file {path}. " in printed
    for text in "no.txt ", "See no.txt", "It ends at 10:30", "Done.", "3.14", "今天下雨。":
        assert "Similarity: 1.000" in run(f"compare '{text}' '{text}'")[1]


def test_a_short_column_is_normalised_unless_the_whole_row_is_short():
    for answer, similarity in ("Paris", 0), ("It is Paris", 1):
        a, b = ({"q": q, "a": answer} for q in ("Name the capital.", "name the capital"))
        assert dedup.compare(a, b, column=["q", "a"]) == similarity
        assert len(dedup.minhash([a, b], column=["q", "a"])) == 2 - similarity
        assert dedup.exact([a, b], column=["q", "a"], normalize=True) == [a]
