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
from daskdedup.inputs.columns import Column
from daskdedup.inputs.row_text import RowText
from daskdedup.methods.core.documents import Documents
from daskdedup.methods.core.normalizing import DEFAULT_STEPS
from daskdedup.methods.decontaminate import Decontaminate, FoundItems
from daskdedup.methods.decontaminate.items import TEXTS_AT_ONCE
from daskdedup.methods.decontaminate.rule import Rule
from daskdedup.methods.decontaminate.tokens import Splitter
from daskdedup.text.normalize import Normalizer
from support import items_twin as twin


def tabulated(benchmarks, **options):
    """The method as a step gives it to the engine, and the table of its items."""
    spec = StepSpec.of(Decontaminate, benchmarks=benchmarks, **options)
    step, _ = open_step(spec, pa.schema({"text": pa.string()}))
    return step.method, step.method.tabulate(step.other.benchmarks)


def documents_of(texts):
    """Each of `texts` is a string or, for all alike, a list of turns."""
    turns = any(isinstance(each, list) for each in texts)
    table = pa.table({"text": pa.array(texts, pa.list_(pa.string()) if turns else pa.string())})
    return RowText((Column.find("text", table.schema, "column"),)).documents(table)


def columns(*values):
    """A benchmark with these columns."""
    names = [f"column{i}" for i in range(len(values))]
    return {"test": (pa.table(values, names), names)}


def matches(texts, benchmarks, threads=1, **options):
    """For each text the overlap of each item that it holds. Items count through all benchmarks."""
    benchmarks = benchmarks if isinstance(benchmarks, dict) else {"test": benchmarks}
    method, table = tabulated(benchmarks, **options)
    documents = documents_of(texts)
    verdicts = FoundItems(*method.look_up(table, documents, threads).T)
    found = [{} for _ in texts]
    for row, item, share in zip(*verdicts[:2], verdicts.found / verdicts.size, strict=True):
        assert item not in found[row]
        found[row][item] = share
    return found


def found(texts, benchmarks, **options):
    return [sorted(each) for each in matches(texts, benchmarks, **options)]


def words(name, count):
    """Distinct words. Digits would be tokens of their own, so they become letters."""
    return " ".join(f"{name}{i}" for i in range(count)).translate(AS_LETTERS)


AS_LETTERS = str.maketrans("0123456789", "αβγδεζηθικ")


@st.composite
def cases(draw, most_columns=3):
    """Rows and documents of a few phrases, so that runs repeat within and between them."""
    rng = random.Random(draw(st.integers()))
    vocabulary = "a+bcdefghijklm(ก"[: draw(st.sampled_from([2, 3, 16, 16]))]
    phrases = [rng.choices(vocabulary, k=rng.randint(1, 14)) for _ in range(rng.randint(1, 14))]

    def text(parts, most):
        return tuple(word for part in rng.choices(parts, k=rng.randint(0, most)) for word in part)

    texts = [text(phrases, rng.choice([1, 2, 6])) for _ in range(rng.randint(1, 12))]
    width, count = rng.randint(1, most_columns), rng.choice([1, 3, 7, 7, 30])
    rows = [
        [rng.choices(texts, k=rng.choice([0, 1, 1, 1, 3])) for _ in range(width)]
        for _ in range(count)
    ]
    pieces = [*phrases, *texts, *texts, ["z"], ["z"] * 60]
    documents = [
        [text(pieces, rng.choice([1, 6])) for _ in range(rng.randint(1, 3))] for _ in "abc"
    ]
    return rows, documents


def spelt(cells, end=""):
    texts = [[" ".join(text) + end for text in cell] for cell in cells]
    return pa.array(texts, pa.list_(pa.string()))


def as_benchmark(rows, asking=()):
    """The columns whose numbers are in `asking` get question marks."""
    cells = enumerate(zip(*rows, strict=True))
    return columns(*(spelt(each, "?" * (i in asking)) for i, each in cells))


@settings(max_examples=2 * settings().max_examples)
@given(cases(), st.sampled_from([1, 2, 5, 5, 12]), st.sampled_from([0, 0.3, 0.7, 1]), st.booleans())
def test_the_kernels_equal_their_twin(case, n, least, boilerplate):
    rows, documents = case
    benchmark, texts = as_benchmark(rows, asking=[2]), spelt(documents).to_pylist()
    if not least:
        rows = [[[sum((text for cell in row for text in cell), ())]] for row in rows]
    expected = twin.overlaps(rows, documents, Rule(n, least, boilerplate), asking=[2])
    # A second benchmark with the same rows changes nothing for the first.
    expected = [each | {len(rows) + row: share for row, share in each.items()} for each in expected]
    options = {"n_grams": n, "min_overlap": least, "count_boilerplate": boilerplate}
    assert matches(texts, benchmark | {"again": benchmark["test"]}, **options) == expected


@given(cases(most_columns=4))
def test_naming_a_further_column_never_loses_a_leak_of_the_question(case):
    rows, documents = case
    texts = spelt(documents + [row[0] for row in rows]).to_pylist()
    alone = matches(texts, as_benchmark([row[:1] for row in rows]))
    for width in range(2, len(rows[0]) + 1):
        further = matches(texts, as_benchmark([row[:width] for row in rows]))
        assert all(a.keys() <= b.keys() for a, b in zip(alone, further, strict=True))


@given(cases(most_columns=1), st.integers(1, 5))
def test_naming_a_passage_before_the_question_loses_no_leak_of_it(case, passages):
    rows, documents = case
    texts = spelt(documents + [row[0] for row in rows]).to_pylist()
    longer = [[[(words(f"p{i % passages}x", 40),)], *row] for i, row in enumerate(rows)]
    alone = matches(texts, as_benchmark(rows, asking=[0]))
    further = matches(texts, as_benchmark(longer, asking=[1]))
    assert all(a.keys() <= b.keys() for a, b in zip(alone, further, strict=True))


@given(st.lists(st.text("abZé ３3-+=≠([)$.,\n中かがกคपल", max_size=30), max_size=4), st.booleans())
def test_tokens_equal_their_twin(texts, marked):
    texts = [each.replace("ก", "ก\u0e34").replace("प", "पु") if marked else each for each in texts]
    splitter = Splitter(Normalizer(DEFAULT_STEPS, as_datatrove=False))
    tokens = splitter.split(pa.array(texts, pa.large_string()))
    expected = [twin.tokens(each.replace("≠", "=+")) for each in texts]
    assert tokens.sizes.tolist() == list(map(len, expected))
    expected = sum(expected, ())
    assert (tokens.values & np.uint64(7)).tolist() == [twin.weight([each]) for each in expected]
    if "≠" not in "".join(texts):
        pairs = set(zip(tokens.values.tolist(), expected, strict=True))
        assert len(pairs) == len(set(expected)) == len(set(tokens.values.tolist()))


def test_a_token_may_be_longer_than_the_kernels_chunk():
    item, other = (f"what is {digit}{'7' * 40_000} divided by seven" for digit in "12")
    assert found([f"so {item}", other], [item]) == [[0], []]


@pytest.mark.parametrize(
    ("item", "same", "other"),
    [
        ("Solve 3x+2=x-7 for x", "Solve $3 x + 2 = x - 7$ for x", "Solve 3x+2=x+7 for x"),
        ("What is -3 times 5?", "what is −3 times 5", "What is 3 times 5?"),
        ("Is a well-known fact true?", "Is a well known fact true", "Is a known fact true?"),
        (
            "Close these brackets now: ( [",
            "close these brackets now ([",
            "Close these brackets now: [ (",
        ),
        ("Ai là bà của bạn?", "AI LÀ BÀ CỦA BẠN", "Ai là ba của bạn?"),
        ("यह पुल कितना लंबा है?", "यह पुल कितना लंबा है", "यह पल कितना लंबा है?"),
    ],
)
def test_signs_and_marks_count_but_spacing_does_not(item, same, other):
    assert found([same, other], [item]) == [[0], []]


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


def test_a_short_question_must_appear_whole():
    items = [words("a", 3), words("b", 4), words("c", 12), words("d", 13)]
    cut = [item.rpartition(" ")[0] for item in items]
    assert matches(items + cut, items) == [{}, {1: 1}, {2: 1}, {3: 1}, {}, {}, {}, {3: 12 / 13}]


def test_a_very_short_question_counts_only_in_a_short_turn():
    items, reply = [words("a", 4), words("b", 5), words("c", 6)], words("reply", 200)
    chats = [[item, reply] for item in items]
    pages = [[f"{item} {reply}"] for item in items]
    assert found(chats + pages, items) == [[0], [1], [2], [], [], [2]]


def test_thirty_words_in_a_row_are_enough_of_a_long_part():
    assert found([words("w", 30), words("w", 29)], [words("w", 300)]) == [[0], []]


@pytest.mark.parametrize("choices", [4, 60])
def test_a_question_is_found_although_it_has_a_row_for_each_choice(choices):
    questions = [words(name, 9) for name in "abc" for _ in range(choices)]
    answers = [f"{i} miles" for i in range(len(questions))]
    [overlaps] = matches([f"Q: {questions[0]} A: 2 miles"], columns(questions, answers))
    assert overlaps == dict.fromkeys(range(choices), 9 / 11) | {2: 1}


@pytest.mark.parametrize("order", [1, -1])
def test_a_passage_that_questions_share_is_found_and_the_question_picks_the_item(order):
    passage, questions = words("passage", 120), [words(name, 8) for name in "abc"]
    benchmark = columns(*[[passage] * 3, questions][::order])
    alone, asked = matches([passage, f"{passage} Q: {questions[1]}"], benchmark)
    assert sorted(alone) == [0, 1, 2]
    assert max(asked, key=asked.get) == 1


def test_a_stock_question_is_found_only_with_its_choices():
    stock = "Which of the following statements about the matter in hand is true and not false?"
    questions = [stock, f"Cats purr. {stock}", f"Dogs bark. {stock}"]
    choices = [
        [words(f"{row}{letter}", size) for letter, size in zip("abcd", [6, 3, 3, 1], strict=True)]
        for row in "xyz"
    ]
    lettered = "\n".join(map("{}. {}".format, "ABCD", choices[0]))
    texts = [f"{stock}\n{lettered}", f"{stock}\nA. Up\nB. Down", lettered, stock]
    assert found(texts, columns(questions, choices)) == [[0], [], [], []]


def test_parts_count_together_only_if_they_are_near_each_other():
    question, answer = words("q", 3), words("a", 8)
    near, far = (f"{question} {words('gap', gap)} {answer}" for gap in (100, 101))
    assert found([near, far], columns([question], [answer])) == [[0], []]


def test_a_choice_counts_once_if_it_is_the_answer_too():
    choice = words("choice", 20)
    assert found([choice], columns([words("q", 9)], [[choice, "none"]], [choice])) == [[]]


def test_the_turns_of_a_dialogue_are_found_with_replies_between():
    turns, reply = [words("first", 14), words("second", 35)], words("reply", 400)
    chats = [[turns[0], reply, turns[1], reply], [turns[0], reply], [turns[1], reply], [reply]]
    assert found(chats, columns([turns])) == [[0], [0], [0], []]


def test_an_items_system_message_is_not_sought():
    system, question = words("system", 40), words("q", 7)
    chat = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    assert found([system, question], columns([chat])) == [[], [0]]


@pytest.mark.parametrize(("count", "others"), [(21, 0), (101, 500)])
def test_a_column_of_instructions_flags_nothing(count, others):
    instructions = [words("instruction", 40)] * count + [""] * others
    inputs = [words(f"q{i}x", 15) for i in range(len(instructions))]
    texts = [instructions[0], f"{instructions[0]} {inputs[3]}"]
    assert found(texts, columns(instructions, inputs)) == [[], [3]]
    assert found(texts, columns(inputs, instructions)) == [[], [3]]


def test_an_instruction_whose_items_differ_only_in_brackets_flags_nothing():
    instruction = (
        "Complete the rest of the sequence, and close all its parentheses properly. Input:"
    )
    items = [f"{instruction} {each}" for each in ("( [ {", "[ [ (", "{ ( (", "( ( [")]
    assert found([f"{instruction} (yours here)", items[2]], items) == [[], [2]]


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
        return f"{words('start', 20)} {a} {words('middle', 20)} {b} {words('end', 20)}"

    items = [item(a, b) for a in range(30) for b in range(30)]
    assert matches([item(2, 7), item(2, 99)], items) == [{67: 1}, {}]


def test_copies_of_an_item_and_other_benchmarks_make_no_boilerplate():
    item = words("w", 20)
    benchmarks = {"a": [item] * 3, "b": [item], "c": [item + " more"]}
    assert matches([words("w", 19)], benchmarks) == [
        {0: 0.95, 1: 0.95, 2: 0.95, 3: 0.95, 4: 19 / 21}
    ]


def test_one_run_repeated_in_the_item_and_in_the_document():
    assert matches(["0 " * 500_000, "0 " * 100], ["0 " * 50_000]) == [{0: 1}, {}]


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
    assert found(planted + begun, items, threads=2) == [[i] for i in range(100)] + [[]] * 100


def test_threads_and_slices_change_nothing():
    items = [words(f"q{i}x", 20) for i in range(TEXTS_AT_ONCE + 25)]
    planted = [TEXTS_AT_ONCE - 25 + i % 70 % 50 for i in range(700)]  # from two slices of the items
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
