"""The rule of `decontaminate`, on batches."""

import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daskdedup.dataframe.opening import open_step
from daskdedup.dataframe.specs import StepSpec
from daskdedup.errors import OptionError
from daskdedup.inputs.benchmark_sources import named_by_stems
from daskdedup.methods.core.documents import Documents
from daskdedup.methods.decontaminate import ITEMS_AT_ONCE, Decontaminate, FoundItems
from support.items_twin import overlaps


def tabulated(benchmarks, **options):
    """The method as a step gives it to the engine, and the table of its items."""
    spec = StepSpec.of(Decontaminate, benchmarks=benchmarks, **options)
    step, _ = open_step(spec, pa.schema({"text": pa.string()}))
    return step.method, step.method.tabulate(step.other.benchmarks)


def matches(texts, benchmarks, threads=1, **options):
    """For each text the overlap of each item that it holds. Items count through all benchmarks."""
    benchmarks = benchmarks if isinstance(benchmarks, dict) else {"test": benchmarks}
    method, table = tabulated(benchmarks, **options)
    documents = Documents.of(pa.array(texts, pa.large_string()))
    verdicts = FoundItems(*method.look_up(table, documents, threads).T)
    found = [{} for _ in texts]
    for row, item, share in zip(*verdicts[:2], verdicts.found / verdicts.size, strict=True):
        assert item not in found[row]
        found[row][item] = share
    return found


def words(name, count):
    return " ".join(f"{name}{i}" for i in range(count))


@st.composite
def cases(draw):
    """Items and documents of a few phrases, so that runs repeat within and between them."""
    rng = random.Random(draw(st.integers()))
    vocabulary = "abcdefghijklmnop"[: draw(st.sampled_from([1, 2, 3, 16]))]
    phrases = [rng.choices(vocabulary, k=rng.randint(1, 12)) for _ in range(rng.randint(1, 12))]

    def text(parts, most):
        return [word for part in rng.choices(parts, k=rng.randint(0, most)) for word in part]

    benchmarks = [[text(phrases, 4) for _ in range(rng.randint(0, 7))] for _ in range(2)]
    parts = [*phrases, *benchmarks[0], *benchmarks[1], ["z"], ["z"] * 25]
    return benchmarks, [text(parts, 8) for _ in range(4)]


@settings(max_examples=4 * settings().max_examples)
@given(cases(), st.sampled_from([1, 2, 5, 5, 12]), st.sampled_from([0, 0.3, 0.7, 1]), st.booleans())
def test_the_kernels_equal_their_twin(case, n, least, boilerplate):
    (first, second), documents = case
    rule = n, least, boilerplate
    expected = [
        overlaps(first, each, *rule)
        | {len(first) + row: share for row, share in overlaps(second, each, *rule).items()}
        for each in documents
    ]
    benchmarks = {"a": map(" ".join, first), "b": map(" ".join, second)}
    options = {"n_grams": n, "min_overlap": least, "count_boilerplate": boilerplate}
    assert matches(list(map(" ".join, documents)), benchmarks, **options) == expected


def test_an_item_is_found_in_other_typography_but_not_with_other_numbers():
    item = "Zoë's train covers 120 miles in 3 hours. How fast?"
    texts = [
        "Q: ZOË’S train covers\n120 miles in 3 hours -- how fast",
        item.replace("3", "4"),
    ]
    assert matches([*texts, None, ""], [item]) == [{0: 1}, {}, {}, {}]


def test_the_least_overlap_is_enough():
    texts = [words("w", 14), words("w", 13)]
    assert matches(texts, [words("w", 20)]) == [{0: 0.7}, {}]


def test_a_short_item_must_appear_whole_and_a_shorter_one_is_left_out():
    items = [words("a", 4), words("b", 5), words("c", 12), words("d", 13)]
    cut = [item.rpartition(" ")[0] for item in items]
    assert matches(items + cut, items) == [{}, {1: 1}, {2: 1}, {3: 1}, {}, {}, {}, {3: 12 / 13}]


def test_a_book_with_the_phrases_of_an_item_far_apart_stays():
    phrases = [words(name, 8) for name in "abcde"]
    near, far = (f" {words('filler', gap)} ".join(phrases) for gap in (20, 200))
    assert matches([near, far], [" ".join(phrases)]) == [{0: 1}, {}]


@pytest.mark.parametrize("count", [3, 2000])
@pytest.mark.parametrize("own", [1, 8, 30])
def test_a_shared_instruction_flags_nothing(count, own):
    instruction = words("instruction", 150)
    items = [
        f"{instruction} {words(f'q{i}x', own)} answer in one word please" for i in range(count)
    ]
    other = f"{instruction} {words('other', own)} answer in one word please"
    assert matches([instruction, other, f"so {items[2]} then"], items) == [{}, {}, {2: 1}]


def test_a_question_is_found_without_the_instruction_of_its_benchmark():
    items = [f"{words('instruction', 150)} {words(name, 16)}" for name in "abc"]
    assert matches([words("b", 16)], items) == [{1: 0.8}]


def test_items_made_only_of_shared_parts_are_found_whole():
    def item(a, b):
        return f"{words('start', 20)} a{a} {words('middle', 20)} b{b} {words('end', 20)}"

    items = [item(a, b) for a in range(30) for b in range(30)]
    assert matches([item(2, 7), item(2, 99)], items) == [{67: 1}, {}]


def test_copies_of_an_item_and_other_benchmarks_make_no_boilerplate():
    item = words("w", 20)
    benchmarks = {"a": [item] * 3, "b": [item], "c": [item + " more"]}
    assert matches([words("w", 19)], benchmarks) == [{0: 0.95, 3: 0.95, 4: 19 / 21}]


def test_one_run_repeated_in_the_item_and_in_the_document():
    assert matches(["0 " * 500_000], ["0 " * 50_000]) == [{0: 1}]


@pytest.mark.parametrize(
    "letters",
    ["的一是不了人我在有他这中大来上国个到说们为子和你地出道", "กขคงจฉชซญดตถทนบปผพฟมยรลวสหอ"],
    ids=["Chinese", "Thai"],
)
def test_items_are_found_within_running_text_without_spaces(letters):
    rng = random.Random(0)

    def text(size):
        return "".join(rng.choices(letters, k=size))

    scale = 1 if letters[0] == "的" else 2
    items = [text(scale * size) for size in rng.choices([14, 16, 18, 60], k=100)]
    planted = [text(30) + item + text(30) for item in items]
    begun = [item[: len(item) // 3] + text(30) for item in items]
    alone = list(map(list, matches(items, items)))  # a few are too short
    assert sum(map(len, alone)) > 95
    assert list(map(list, matches(planted + begun, items, threads=2))) == alone + [[]] * 100


def test_threads_and_slices_change_nothing():
    items = [words(f"q{i}x", 20) for i in range(ITEMS_AT_ONCE + 25)]
    planted = [ITEMS_AT_ONCE - 25 + i % 70 % 50 for i in range(700)]  # from two slices of the items
    texts = [f"{words('page', 300)} {items[item]}" for item in planted]
    expected = [{item: 1} for item in planted]
    assert matches(texts, items, threads=3) == matches(texts, items) == expected


def test_the_best_match_has_most_overlap_and_then_most_words():
    items = [words("a", 20), words("b", 6), words("b", 9), words("c", 9)]
    method, table = tabulated({"test": items})
    texts = ["clean", f"{words('a', 18)} {words('c', 9)} {words('b', 9)}", words("a", 18)]
    documents = Documents.of(pa.array(texts, pa.large_string()), first=10)
    outcome = method.apply(documents, method.look_up(table, documents))
    assert np.array_equal(outcome.keep, [True, False, False])
    assert outcome.marks["item"].to_pylist() == [None, 2, 0]
    assert outcome.marks["overlap"].to_pylist() == [None, 1, 0.9]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (
            ["a/gsm8k.parquet", "arc_v1.1.jsonl.gz", "mmlu/", "./"],
            ["gsm8k", "arc_v1.1", "mmlu", "."],
        ),
        (["x/a/test.jsonl", "x/b/test.jsonl", "x/b/dev.jsonl"], ["a/test", "b/test", "dev"]),
        (["mmlu/**/*.parquet", "*.jsonl"], ["mmlu", "*"]),
        (["https://me:secret@host/test.csv?key=se/cret", "test.csv"], ["host/test", "test"]),
    ],
)
def test_benchmarks_are_named_by_their_stems(paths, names):
    assert list(named_by_stems([(path, "q") for path in paths])) == names


def test_two_columns_of_one_file_are_two_benchmarks():
    assert named_by_stems([("a/t.csv", "q"), ("a/t.csv", "q,a")]) == {
        "t.q": ("a/t.csv", ["q"]),
        "t.q,a": ("a/t.csv", ["q", "a"]),
    }
    with pytest.raises(OptionError, match="only once"):
        named_by_stems([("t.csv", "q")] * 2)
