"""The presets decide as datatrove does, however the job is split and wherever it runs."""

from functools import cache

import dask
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import daskdedup.dataframe as dedup
from support import lines_twin, reference, sentence_reference
from support.jobs import corpus, load, presets, save, table_of

pytestmark = pytest.mark.usefixtures("small_tasks")

A = "The ferry leaves the harbour at dawn and returns with the evening tide."
B = "Nobody has repaired the clock on the town hall since the great storm."
C = "Three goats escaped from the market and ate the flowers of the mayor."
MARKS = ["minhash_keep", "minhash_cluster_id", "minhash_cluster_size"]


@cache
def datatrove_minhash(**options):
    return reference.minhash(corpus(), **options)


def run(method, texts, tmp_path, files=1, **options):
    docs = dedup.read_parquet(save(table_of(texts), tmp_path / "in", files))
    summary = dedup.write(method(docs, **options), tmp_path / "out")
    return load(tmp_path / "out"), summary


@pytest.mark.parametrize(
    "options", [{}, {"hash_fc": "sha1", "precision": 32, "num_buckets": 5, "hashes_per_bucket": 2}]
)
def test_minhash_marks_as_datatrove_does(tmp_path, scheduler, options):
    table, summary = run(presets.minhash, corpus(), tmp_path, files=7, mark=True, **options)
    expected = datatrove_minhash(**options)
    assert tuple(table[name].to_pylist() for name in MARKS) == expected
    assert summary["steps"][0]["documents_removed"] == expected[0].count(False) > 50
    assert summary["steps"][0]["clusters"] == max(expected[1]) + 1
    assert summary["steps"][0]["largest_cluster"] == max(expected[2])


@pytest.mark.parametrize(
    ("files", "row_group_size", "settings"),
    [
        (1, None, {"scheduler": "sync"}),
        (2, 11, {"scheduler": "threads", "num_workers": 5}),
        (40, 3, {"scheduler": "threads", "num_workers": 1}),
        (3, None, {"scheduler": "processes", "num_workers": 1}),
    ],
)
def test_files_row_groups_and_threads_change_nothing(tmp_path, files, row_group_size, settings):
    table = table_of(corpus())
    docs = dedup.read_parquet(save(table, tmp_path / "in", files, row_group_size))
    with dask.config.set(settings):
        dedup.write(presets.minhash(docs), tmp_path / "out")
    assert load(tmp_path / "out") == table.filter(datatrove_minhash()[0])


def test_sentences_are_cut_as_datatrove_does(tmp_path, scheduler):
    texts = [text for text in corpus() if text is not None]
    table, _ = run(presets.sentences, texts, tmp_path, files=5, min_doc_words=10)
    expected = sentence_reference.sentence_dedup(texts, min_doc_words=10)
    assert table["text"].to_pylist() == [text for text in expected if text is not None]
    assert table["id"].to_pylist() == [i for i, text in enumerate(expected) if text is not None]


def test_lines_are_cut_and_the_commonest_are_named(tmp_path, scheduler):
    texts = [text for text in corpus() if text is not None]
    table, summary = run(presets.lines, texts, tmp_path, files=5, frequency_threshold=3)
    assert table["text"].to_pylist() == lines_twin.line_dedup(texts, frequency_threshold=3)
    first = summary["steps"][0]["frequent_lines"][0]
    holders = [i for i, text in enumerate(texts) if first["line"] in text.split("\n")]
    assert first["line"].startswith("Read more")
    assert (first["documents"], first["examples"]) == (len(holders), holders[:3])


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, [0, 1, 2, 4, 5, 6]),
        ({"normalize": True}, [0, 1, 4, 5]),
        ({"lowercase": False}, [0, 1, 2, 4, 5]),
    ],
)
def test_exact_keeps_first_copies_and_nulls(tmp_path, options, kept):
    texts = ["a b", None, "A b", "a b", None, "", "a, b", ""]
    assert run(presets.exact, texts, tmp_path, files=3, **options)[0]["id"].to_pylist() == kept


def test_distinct_rows_and_a_file_without_rows_pass_through(tmp_path):
    table = table_of([A, B, C])
    folder = save(table, tmp_path / "in")
    pq.write_table(table.slice(0, 0), folder / "empty.parquet")
    dedup.write(dedup.minhash(dedup.read_parquet(folder)), tmp_path / "out")
    assert pq.read_table(tmp_path / "out/0000.parquet") == table
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["0000.parquet"]


@pytest.mark.parametrize("method", [dedup.minhash, dedup.exact, dedup.sentences, dedup.lines])
def test_a_corpus_without_rows_keeps_its_schema(tmp_path, method):
    table, summary = run(method, [], tmp_path)
    assert table == table_of([]).cast(table.schema)
    assert (summary["documents_in"], summary["documents_out"]) == (0, 0)


def test_the_survivors_are_written_not_the_duplicates(tmp_path):
    table, summary = run(dedup.minhash, [A, A, A, B], tmp_path)
    assert table["text"].to_pylist() == [A, B]
    assert (summary["documents_in"], summary["documents_out"]) == (4, 2)


def test_texts_too_short_to_compare_are_kept_counted_and_pointed_out(tmp_path):
    table, summary = run(presets.minhash, ["red fox", "blue whale", "blue whale", ""], tmp_path)
    assert len(table) == summary["steps"][0]["too_short"] == 4
    assert "too short" in summary["notes"][0]


def test_mark_labels_a_file_without_a_removal_too(tmp_path):
    table, _ = run(dedup.minhash, [A, A, B], tmp_path, files=3, mark=True)
    assert [table[name].to_pylist() for name in MARKS] == [
        [True, False, True],
        [0, 0, -1],
        [2, 2, 1],
    ]


def test_many_copies_of_one_text_leave_one(tmp_path):
    table, summary = run(dedup.minhash, [A] * 20_000, tmp_path, files=3, num_buckets=2)
    assert table["id"].to_pylist() == [0]
    assert summary["steps"][0]["cluster_sizes"] == [[20_000, 1]]


def test_a_template_with_different_endings_is_pointed_out(tmp_path):
    template = max(filter(None, corpus()), key=len)
    endings = (f"{chr(97 + i % 26)}{chr(97 + i // 26 % 26)}x{i}" for i in range(1000))
    _, summary = run(dedup.minhash, [f"{template} {end}" for end in endings], tmp_path)
    assert "giant cluster holds 1,000 documents" in summary["notes"][0]


def test_distinct_documents_pass_all_four_methods_unchanged(tmp_path):
    def chain(docs):
        return dedup.minhash(dedup.sentences(dedup.lines(dedup.exact(docs))))

    texts = [f"{A} {B} {C}", f"{B}\n{A}\n{C}", f"Only here. {C}", None]
    assert run(chain, texts, tmp_path, files=2)[0] == table_of(texts)


STEPS = {
    "exact": dedup.exact,
    "lines": lambda docs: dedup.lines(docs, frequency_threshold=3),
    "sentences": lambda docs: dedup.sentences(docs, min_doc_words=5, min_num_sentences=1),
    "minhash": lambda docs: dedup.minhash(docs, num_buckets=3, hashes_per_bucket=2),
    "filter": lambda docs: docs[~docs["id"].between(70, 99)],
}


@pytest.mark.parametrize(
    "order", ["exact lines sentences minhash", "lines filter minhash sentences filter exact"]
)
def test_a_chain_equals_one_run_after_another(tmp_path, scheduler, order):
    folder = save(table_of(corpus()), tmp_path / "in", 4)
    chain, counts = dedup.read_parquet(folder), []
    for number, name in enumerate(order.split()):
        chain = STEPS[name](chain)
        with dask.config.set(scheduler="sync"):
            step = STEPS[name](dedup.read_parquet(folder))
            summary = dedup.write(step, folder := tmp_path / str(number))
        counts += [step["documents_removed"] for step in summary["steps"]]
    summary = dedup.write(chain, tmp_path / "out")
    assert load(tmp_path / "out") == load(folder)
    assert [step["documents_removed"] for step in summary["steps"]] == counts
    assert summary["documents_in"] == len(corpus())


def test_a_dotted_path_edits_nested_text_and_nothing_beside_it(tmp_path):
    kind = pa.struct([("body", pa.string()), ("size", pa.int64())])
    pages = [{"body": f"menu\n{text}", "size": 2**53 + 1} for text in (A, B, C)] + [None]
    docs = dedup.read_parquet(save(pa.table({"page": pa.array(pages, kind)}), tmp_path / "in"))
    dedup.write(presets.lines(docs, column="page.body", frequency_threshold=2), tmp_path / "out")
    expected = [{"body": text, "size": 2**53 + 1} for text in (A, B, C)] + [None]
    assert load(tmp_path / "out") == pa.table({"page": pa.array(expected, kind)})


@pytest.mark.parametrize(
    "kind",
    [pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int32(), pa.string())],
    ids=str,
)
def test_edited_text_keeps_its_type(tmp_path, kind):
    texts = pa.array([f"menu\n{A}", f"menu\n{B}", None, f"menu\n{B}"]).cast(kind)
    docs = dedup.read_parquet(save(pa.table({"text": texts}), tmp_path / "in"))
    docs = dedup.exact(presets.lines(docs, frequency_threshold=2))
    dedup.write(docs, tmp_path / "out")
    written = load(tmp_path / "out")["text"]
    assert (written.type, written.cast(pa.string()).to_pylist()) == (kind, [A, B, None])
    assert pa.array(docs.compute()["text"]).cast(pa.string()).to_pylist() == [A, B, None]
