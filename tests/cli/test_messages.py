"""What the command says is true, and the cures that it names work."""

import json
from pathlib import Path


def test_two_steps_of_one_method_cannot_both_mark(run):
    _, printed = run("run in -o out --step exact --step 'exact --normalize' --mark")
    assert "Two exact steps have mark" in printed
    assert run("run in -o out -q --step exact --step 'exact --normalize --mark'") == (0, "")


def test_with_against_only_no_match_is_one_that_stays(run):
    _, printed = run("minhash in/0000.parquet --against in/0001.parquet --against-only --dry-run")
    assert "at least 0.7 similar to one in the other corpus." in printed


def test_a_step_without_an_index_says_so_if_another_has_one(run):
    steps = "--step exact --step lines"
    assert "uses no index" not in run(f"run in/0000.parquet -o out {steps} --save-index index")[1]
    _, printed = run(f"run in/0001.parquet --dry-run {steps} --index index")
    assert printed.count("uses no index") == 1
    assert "The step lines uses no index" in printed


def test_a_missing_score_may_be_in_any_case(run):
    Path("a.csv").write_text("text,score\na,n/a\na,2\na,Null\n")
    assert run("exact a.csv -o out -q --keep max:score") == (0, "")
    assert Path("out/a.csv").read_text() == "text,score\na,2\n"


def test_the_line_with_the_rarer_type_is_blamed(run):
    rows = [{"text": "a", "score": score} for score in ["high", "low", 1, 2, 3.5, 4.5]]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    _, printed = run("exact a.jsonl --dry-run --keep max:score")
    assert "line 1: 'score' is a string, but a fraction in other records" in printed


def test_an_array_named_jsonl_is_read_if_its_format_is_given(run):
    Path("a.jsonl").write_text('[{"text": "a"}, {"text": "a"}]')
    assert "--input-format json." in run("exact a.jsonl -o out")[1]
    assert run("exact a.jsonl -o out -q --input-format json") == (0, "")
    assert json.loads(Path("out/a.jsonl").read_text()) == [{"text": "a"}]
    Path("b.jsonl").write_text('{"text": "a"}')
    assert "is JSON Lines, not JSON" in run("exact b.jsonl --dry-run --input-format json")[1]


def test_a_file_in_no_known_format_is_not_advised_to_be_rejected(run):
    Path("a.txt").write_text("Some words.")
    _, printed = run("exact a.txt --dry-run")
    assert "--input-format text" in printed
    assert "--rejected" not in printed
