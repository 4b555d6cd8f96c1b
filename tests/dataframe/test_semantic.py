"""`semantic`, on columns of vectors and with the real model."""

import json
import subprocess
import sys
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import daskdedup as dedup
from daskdedup.methods.semantic.cells import FEW_ROWS
from daskdedup.text.embedding.embedder import Embedder, load_embedder
from support.jobs import load, save
from support.sizes import PARTITION_FOR_EACH_FILE, file_sizes, shuffle_sizes
from support.vectors import Families, brute_force, column, units

MANY = FEW_ROWS + 2000  # enough for many cells
ROUNDING = 5e-5

PARAPHRASES = "How can I flirt through a text message?", "How do I flirt over text message?"
OTHER = "Why does ice float on water?"
THAI = "วันนี้อากาศดีมากและฉันอยากไปทะเล", "แมวของฉันชอบนอนบนโซฟาทั้งวัน"


def table_of(vectors, **columns):
    return pa.table({"id": np.arange(len(vectors)), "v": column(vectors), **columns})


def marked(data, **options):
    return dedup.semantic(data, vector_column="v", id_column="id", mark=True, **options)


def kept(vectors, kind=None, **options):
    table = pa.table({"id": range(len(vectors)), "v": pa.array(vectors, kind)})
    return dedup.semantic(table, vector_column="v", **options)["id"].to_pylist()


def require_kept_matches(result, vectors, threshold):
    """Returns the mask of the removed rows."""
    removed = ~np.asarray(result["semantic_keep"])
    survivors = np.asarray(result["semantic_survivor"].filter(removed))
    cosines = np.einsum("ij,ij->i", units(vectors)[removed], units(vectors)[survivors])
    assert not removed[survivors].any() and (cosines >= threshold - ROUNDING).all()
    assert np.allclose(result["semantic_similarity"].filter(removed), cosines, 0, ROUNDING)
    components = np.asarray(result["semantic_component"])
    assert (components[removed] == components[survivors]).all()
    return removed


@pytest.fixture(scope="module")
def vectors():
    return Families(MANY, 96).vectors(0, MANY)


def test_it_removes_nearly_all_that_brute_force_does(vectors):
    removed = require_kept_matches(marked(table_of(vectors)), vectors, 0.95)
    expected = brute_force(vectors, 0.95)
    assert expected.sum() > 1000 and removed[expected].mean() >= 0.98


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(2, 9), st.sampled_from([0.5, 0.9, 0.99]))
def test_a_removal_has_a_kept_match_however_dense_the_vectors(seed, width, threshold):
    vectors = np.random.default_rng(seed).normal(size=(300, width)).astype(np.float32)
    removed = require_kept_matches(
        marked(table_of(vectors), threshold=threshold), vectors, threshold
    )
    assert (removed == brute_force(vectors, threshold)).mean() >= 0.98


def test_the_result_is_the_same_for_any_files_and_on_a_cluster(vectors, tmp_path, client):
    table = table_of(vectors, score=np.random.default_rng(0).permutation(MANY))
    expected = marked(table, keep="max:score")
    removed = require_kept_matches(expected, vectors, 0.95)
    survivors = np.asarray(expected["semantic_survivor"].filter(removed))
    assert (np.asarray(table["score"])[survivors] > np.asarray(table["score"])[removed]).all()
    for files, scheduler in (7, "threads"), (3, client):
        folder = save(table, tmp_path / f"in{files}", files)
        with (
            dask.config.set(scheduler=scheduler),
            file_sizes(**PARTITION_FOR_EACH_FILE),
            shuffle_sizes(range_bytes=2**19, block_bytes=2**18),
        ):
            dedup.write(marked(dedup.read(folder), keep="max:score"), tmp_path / f"out{files}")
        assert load(tmp_path / f"out{files}").drop_columns("v") == expected.drop_columns("v")


def test_one_of_a_crowd_of_near_copies_stays(vectors):
    crowd = np.concatenate([vectors[:3000], -vectors[0] + vectors / 8])
    keep = np.asarray(marked(table_of(crowd))["semantic_keep"])
    assert np.flatnonzero(keep[3000:]).tolist() == [0]


def test_matches_do_not_chain():
    angles = np.array([0, 0.25, 0.5])
    assert kept(np.column_stack([np.cos(angles), np.sin(angles)]).tolist()) == [0, 2]


@pytest.mark.parametrize("number", [pa.float16(), pa.float32(), pa.float64(), pa.int8()], ids=str)
@pytest.mark.parametrize("of", [pa.list_, pa.large_list, lambda kind: pa.list_(kind, 3)])
def test_any_list_of_numbers_will_do_and_nulls_and_zeros_stay(of, number):
    rows = [[1, 2, 3], None, [0, 0, 0], [2, 4, 6], None, [0, 0, 0], [-1, -2, -3]]
    assert kept(pa.array(rows).cast(of(number)), threshold=1) == [0, 1, 2, 4, 5, 6]


def test_a_corpus_may_have_no_vectors_at_all_or_none_in_some_files(tmp_path):
    floats = pa.list_(pa.float32())
    assert (kept([], floats), kept([None, None], floats)) == ([], [0, 1])
    table = pa.table({"id": range(4), "v": pa.array([None, [1, 0], None, [1, 0]], floats)})
    dedup.write(marked(dedup.read(save(table, tmp_path / "in", 4))), tmp_path / "out")
    assert load(tmp_path / "out")["semantic_keep"].to_pylist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("files", "stay"),
    [([[None, None]], 2), ([[[], None]], 2), ([[[], [1], [2]]], 2), ([[[]], [[1], [2]]], 2)],
)
def test_an_empty_list_counts_as_a_null_in_any_batch_of_json(tmp_path, files, stay):
    (tmp_path / "in").mkdir()
    for i, rows in enumerate(files):
        (tmp_path / f"in/{i}.jsonl").write_text("\n".join(json.dumps({"v": v}) for v in rows))
    docs = dedup.semantic(dedup.read(tmp_path / "in"), vector_column="v")
    assert dedup.write(docs, tmp_path / "out")["documents_out"] == stay


@pytest.mark.parametrize("value", ["[1, 2]", ["1", "2"], 1.5])
def test_a_column_of_other_values_is_refused(value):
    with pytest.raises(dedup.DataError, match=r"'v' holds .*, not lists of numbers"):
        kept([None, value])


def test_only_the_direction_of_a_vector_counts():
    rows = [[1, -2], [1e200, -2e200], [1e-200, -2e-200], [-1e-320, 0], [-1.7e308, 0]]
    assert kept(rows) == [0, 3]


def test_arrays_in_a_pandas_frame():
    frame = pd.DataFrame({"v": list(np.float32([[1, 0], [0, 1], [2, 0]]))})
    assert list(dedup.semantic(frame, vector_column="v").index) == [0, 1]


@pytest.mark.parametrize(
    ("wrong", "files", "message"),
    [
        ([1.0, np.nan], 1, r"0000.parquet, row 4: .*NaN"),
        ([1e200, np.inf], 1, r"0000.parquet, row 4: .*infinity"),
        ([1.0, None], 1, r"0000.parquet, row 4: .*null"),
        ([1.0], 1, r"0000.parquet, row 4: .*does not have 2 numbers"),
        ([1.0], 4, r"0003.parquet.*length is 1, .*0000.parquet.* is 2"),
    ],
)
@pytest.mark.parametrize("sizes", [{}, PARTITION_FOR_EACH_FILE])
def test_a_bad_vector_is_an_error_that_names_its_row(tmp_path, wrong, files, message, sizes):
    table = pa.table({"id": range(4), "v": [[1.0, 0.0]] * 3 + [wrong]})
    with file_sizes(**sizes), pytest.raises(dedup.DataError, match=message):
        dedup.write(marked(dedup.read(save(table, tmp_path / "in", files))), tmp_path / "out")


@pytest.mark.parametrize("option", [{"model": "other"}, {"keep": "longest"}, {"roles": "user"}])
def test_options_for_texts_are_refused_beside_vectors(option):
    with pytest.raises(dedup.OptionError, match="vector_column"):
        kept([[1.0]], **option)


def test_against_and_groups():
    rows, other = [[1, 0], [0, 1], [0, 1], [1, 0]], pa.table({"w": [[3, 0], [3, 0]]})
    assert kept(rows, against=other, against_column="w") == [1]
    assert kept(rows, against=other, against_column="w", against_only=True) == [1, 2]
    with pytest.raises(dedup.DataError, match="length is 3"):
        kept(rows, against=pa.table({"v": [[1, 0, 0]]}))
    grouped = pa.table({"v": rows, "g": list("aaab")})
    assert dedup.semantic(grouped, vector_column="v", group_by="g")["g"].to_pylist() == list("aab")


def test_the_command_explains_counts_and_reports_on_vectors(run):
    rows = [
        ("a", "cats", [1, 0]),
        ("b", "dogs", [0, 1]),
        ("a", "felines", [1, 0.1]),
        ("b", "", [0, 0]),
    ]
    lines = (json.dumps(dict(zip(["source", "text", "v"], row, strict=True))) for row in rows)
    Path("rows.jsonl").write_text("\n".join(lines))
    status, printed = run(
        "semantic rows.jsonl -o out --vector-column v --removed gone --explain --report page.html "
        "--count-column n --breakdown source --summary summary.json"
    )
    assert status == 0 and "1  document with a vector of zeros" in printed
    [gone], stay = (
        [json.loads(line) for line in Path(folder, "rows.jsonl").read_text().splitlines()]
        for folder in ("gone", "out")
    )
    assert (gone["text"], gone["dedup_similarity"]) == ("felines", pytest.approx(0.995, abs=1e-4))
    assert [row["n"] for row in stay] == [2, 1, 1]
    by_source = json.loads(Path("summary.json").read_text())["breakdown"]["source"]
    assert {row["value"]: row["documents_out"] for row in by_source} == {"a": 1, "b": 2}
    assert all(word in Path("page.html").read_text() for word in ("felines", "cats", "Cosine"))


def test_a_report_on_vectors_alone_says_nothing_of_texts(run):
    Path("rows.jsonl").write_text('{"s": "a", "v": [1, 0]}\n{"s": "a", "v": [1, 0.1]}')
    status, printed = run("semantic rows.jsonl --vector-column v --report page.html --breakdown s")
    page = Path("page.html").read_text()
    assert status == 0 and "1  of 2 stay: a" in printed and "Cosine <b>99.5%" in page
    assert not any(words in page for words in ("identical", "0 Bytes", "of the text"))


@pytest.mark.usefixtures("model")
class TestWithTheModel:
    def test_a_paraphrase_and_a_copy_go(self):
        texts = [PARAPHRASES[0], OTHER, None, "", PARAPHRASES[1], OTHER, None, ""]
        assert dedup.semantic(texts) == [PARAPHRASES[0], OTHER, None, "", None, ""]
        assert dedup.semantic(PARAPHRASES[::-1], keep="longest")[0] == PARAPHRASES[0]
        assert dedup.semantic(
            [OTHER, PARAPHRASES[1]], against=pa.table({"text": PARAPHRASES[:1]})
        ) == [OTHER]

    @pytest.mark.parametrize(
        "pair",
        [
            ("What is 15 percent of 80?", "What is 15 percent of 90?"),
            ("Name three large rivers.", "Name four large rivers."),
            ("Is coffee healthy?", "Is coffee not healthy?"),
            ("Translate 猫 into English.", "Translate 狐 into English."),
            ("Flights from Rome to Paris", "Flights from Paris to Rome"),
            ("Why is coffee healthy?", "Why isnt coffee healthy?"),
            ("Sort the list in ascending order.", "Sort the list in descending order."),
            ("What is 10 divided by 2?", "What's 2 divided by 10?"),
            ("Compute 10 - 2.", "Please compute two - ten for me."),
            ("Convert Celsius to Fahrenheit.", "How do I convert Fahrenheit into Celsius?"),
            ("Write a short program that sorts in C#.", "Write a short program that sorts in C."),
        ],
    )
    def test_a_guard_keeps_what_the_cosine_would_remove(self, model, pair):
        first, second = load_embedder(model).embed(pa.array(pair)).vectors
        assert first @ second > 0.7
        assert dedup.semantic(list(pair), threshold=0.7) == list(pair)

    @pytest.mark.parametrize(
        "pair",
        [
            ("What is the best way to play the guitar?", "What is the best way to play guitar?"),
            ('Why, then, is the sky "blue"?', "why then is the sky blue"),
            ("What are the kinds of self-harm?", "What are the kinds of self harm?"),
            ("Is a number odd or even?", "Is this number even or odd?"),
            ("Find the largest number.", "Get the maximum number."),
            ("Convert Celsius to Fahrenheit.", "How do I convert to Fahrenheit from Celsius?"),
        ],
    )
    def test_the_guards_let_a_rewording_pass(self, pair):
        assert dedup.semantic(list(pair), threshold=0.7) == [pair[0]]

    @pytest.mark.parametrize("as_chat", [False, True])
    def test_each_part_must_match_its_counterpart(self, model, as_chat):
        def similarity(*rows):
            if as_chat:
                turns = (zip(["user", "assistant"], row, strict=True) for row in rows)
                rows = [[[{"role": r, "content": text} for r, text in each]] for each in turns]
            table = pa.table(dict(zip("ab", zip(*rows, strict=True), strict=False)))
            result = dedup.semantic(table, column=table.column_names, threshold=0.9, mark=True)
            return not result["semantic_keep"][1].as_py() and result["semantic_similarity"][1]

        first, second = PARAPHRASES
        cosine = np.dot(*load_embedder(model).embed(pa.array(PARAPHRASES)).vectors)
        for rest in OTHER, "", OTHER * 9:
            found = similarity((first, rest), (second, rest))
            assert found.as_py() == pytest.approx(cosine, abs=1e-3)
        assert not similarity((first, OTHER), (OTHER, second))
        assert not similarity((first, OTHER), (second, ""))
        assert not similarity(("Is it 3?", "It is 4."), ("Is it 4?", "It is 3."))
        assert not similarity(
            ("Which city is the capital of Australia?", "The capital of Australia is Canberra."),
            ("What's Australia's capital city?", "The capital of Australia is Sydney."),
        )

    def test_strings_and_chats_can_be_compared_also_from_a_work_folder(self, tmp_path):
        asks = {"role": "user", "content": PARAPHRASES[0]}
        chats = pa.table({"text": [[asks], [asks, {"role": "assistant", "content": OTHER}]]})
        strings = pa.table({"text": [PARAPHRASES[1], OTHER]})
        assert dedup.semantic(chats, against=strings) == chats[1:]
        folder, other = save(strings, tmp_path / "in"), save(chats, tmp_path / "chats")
        for stay, options in (2, {}), (1, {"against": other}):
            docs = dedup.semantic(dedup.read(folder), work_dir=tmp_path / "work", **options)
            summary = dedup.write(docs, tmp_path / f"out{stay}")
            assert summary["documents_out"] == stay

    def test_the_guard_on_words_can_be_turned_off(self):
        pair = ["Smith, J. On the growth of ferns.", "J. Smith: On the Growth of Ferns"]
        assert len(dedup.semantic(pair, threshold=0.9)) == 2
        assert len(dedup.semantic(pair, threshold=0.9, max_shared_words=1)) == 1

    def test_unknown_texts_go_only_as_copies_and_are_counted(self, model, tmp_path):
        folder = save(pa.table({"text": [*THAI, THAI[0], OTHER]}), tmp_path / "in")
        summary = dedup.write(dedup.semantic(dedup.read(folder)), tmp_path / "out")
        assert load(tmp_path / "out")["text"].to_pylist() == [*THAI, OTHER]
        [step] = summary["steps"]
        assert (step["unknown_texts"], step["model_digest"]) == (3, load_embedder(model).digest)
        assert "Choose a model for their language" in summary["notes"][0]

    def test_chats_are_compared_by_their_messages(self):
        chats = [{"chat": [{"role": "user", "content": text}]} for text in (*PARAPHRASES, OTHER)]
        assert dedup.semantic(chats, column="chat") == chats[::2]

    def test_a_shared_passage_does_not_hide_that_its_questions_differ(self):
        passage = "The river Elbe flows north through Dresden and Hamburg into the sea. " * 9
        questions = "Which cities lie on it?", "Translate this for French tourists, please."
        joined = [f"{passage}\n\n{each}" for each in questions]
        assert dedup.semantic(joined, threshold=0.9) == joined[:1]
        rows = [{"passage": passage, "question": each} for each in questions]
        assert dedup.semantic(rows, column=["passage", "question"], threshold=0.9) == rows

    def test_a_corpus_may_have_no_text(self):
        assert dedup.semantic([None, "", " "]) == [None, "", " "]
        assert not dedup.semantic(pa.table({"text": pa.array([], pa.string())}))

    def test_each_text_is_embedded_once_and_a_work_folder_keeps_it(self, tmp_path, monkeypatch):
        embedded, embed = [], Embedder.embed

        def counting(self, texts):
            embedded.extend(texts.to_pylist())
            return embed(self, texts)

        def removed(name, **options):
            docs = dedup.semantic(dedup.read(folder), **options)
            products = {"report": tmp_path / f"{name}.html", "removed": tmp_path / f"{name}-gone"}
            summary = dedup.write(docs, tmp_path / name, explain=True, **products)
            return summary["steps"][0]["documents_removed"]

        monkeypatch.setattr(Embedder, "embed", counting)
        folder = save(pa.table({"text": [*PARAPHRASES, OTHER, OTHER]}), tmp_path / "in")
        assert (removed("a"), len(embedded)) == (2, 3)
        assert (removed("b", work_dir=tmp_path / "work"), len(embedded)) == (2, 6)
        assert (removed("c", work_dir=tmp_path / "work", threshold=0.999), len(embedded)) == (1, 6)

    def test_workers_load_the_model(self, tmp_path, client):
        folder = save(pa.table({"text": [*PARAPHRASES, OTHER]}), tmp_path / "in", 3)
        with dask.config.set(scheduler=client), file_sizes(**PARTITION_FOR_EACH_FILE):
            texts = dedup.semantic(dedup.read(folder))["text"].compute()
        assert list(texts) == [PARAPHRASES[0], OTHER]


def test_vectors_need_none_of_the_extra():
    code = """
import sys
import daskdedup as dedup, daskdedup.cli

assert len(dedup.semantic([{"v": [1.0]}, {"v": [2.0]}], vector_column="v")) == 1
assert not {"onnxruntime", "tokenizers", "huggingface_hub"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
