import gc
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pytest
from datatrove.pipeline.dedup import minhash as datatrove_minhash
from datatrove.utils import hashing
from hypothesis import given
from hypothesis import strategies as st

import daskdedup as D
from support import lines_twin, sentence_reference
from support.texts import docstrings

FOOTER = "Join the mailing list. Tell a friend about us. Prices include tax."
PAGES = [
    f"The ferry left an hour late. Fog hid the far shore. Nobody seemed to mind. {FOOTER}",
    f"Our choir needs two tenors. We meet on the pier. Bring a warm coat along. {FOOTER}",
    FOOTER,
]
STORY = " ".join(f"the {a}{b} walked" for a in "bcdfg" for b in ["at", "en", "ix", "ow", "ug"])
NEAR = [STORY, "Something else entirely, in more than five words.", "short", f"{STORY} home", STORY]
CORPORA = [D.MinHashDedup, D.SentenceDedup, D.LineDedup]


def add_in_batches(corpus, texts, size):
    batches = [texts[at : at + size] for at in range(0, len(texts), size)]
    return [(batch, corpus.add(batch)) for batch in batches]


def test_minhash_describes_its_clusters_across_batches():
    corpus = D.MinHashDedup(hash_fc="sha1")
    assert corpus.add(NEAR[:3]) == range(3)
    assert corpus.keep_mask() == [True] * 3
    assert corpus.add(pa.array([*NEAR[3:], None])) == range(3, 6)
    assert corpus.keep_mask() == [True, True, True, False, False, True]
    assert (corpus.duplicates(), corpus.clusters()) == ([3, 4], [[0, 3, 4]])
    assert corpus.cluster_ids() == [0, -1, -1, 0, 0, -1]
    assert corpus.cluster_sizes() == [3, 1, 1, 3, 3, 1]
    assert corpus.representatives() == [0, 1, 2, 0, 0, 5]
    for index in (-1, 6):
        with pytest.raises(IndexError):
            corpus.signature(index)


def test_a_later_batch_can_change_the_survivor_which_leads_its_cluster():
    # With one word a shingle and one hash a bucket, only "red blue" ties the two colours together.
    corpus = D.MinHashDedup(n_grams=1, num_buckets=20, hashes_per_bucket=1)
    corpus.add(["red", "red"])
    assert corpus.clusters() == [[0, 1]]
    corpus.add([*["blue"] * 5, "red blue"])
    assert corpus.clusters() == [[2, 0, 1, 3, 4, 5, 6, 7]]
    assert corpus.representatives() == [2] * 8


def test_signatures_and_configs_are_datatroves(tmp_path):
    config = datatrove_minhash.MinhashConfig(hash_config=hashing.HashConfig(hash_fc="sha1"))
    step = datatrove_minhash.MinhashDedupSignature(str(tmp_path), config)
    texts = docstrings()[:200]
    signatures = D.minhash_signatures(texts, config)
    for text, signature in zip(texts[::20], signatures[::20], strict=True):
        assert signature == [
            int(v) for band in step.get_signature(step.get_shingles(text)) for v in band
        ]
    corpus = D.MinHashDedup(asdict(config))
    add_in_batches(corpus, texts, 30)
    assert corpus.config == D.MinhashConfig(hash_config=D.HashConfig(hash_fc="sha1"))
    assert [corpus.signature(index) for index in range(len(corpus))] == signatures
    assert corpus.keep_mask() == list(D.minhash_dedup(texts, hash_fc="sha1"))


def test_a_table_is_filtered_by_the_mask_of_its_column():
    table = pa.table({"text": NEAR, "id": range(5)})
    keep = D.minhash_dedup(table["text"], threshold=0.7, threads=8)
    assert table.filter(pa.chunked_array(keep))["id"].to_pylist() == [0, 1, 2]


def test_a_tokenizer_object_runs_on_the_calling_thread():
    class Letters:
        def word_tokenize(self, text):
            assert threading.current_thread() is threading.main_thread()
            return list(text[:6])

    with pytest.warns(D.FallbackWarning):
        corpus = D.MinHashDedup(language=Letters(), threads=4)
    assert isinstance(corpus.language, Letters)
    assert corpus.fit(["abcdef" + "x" * 10**6] * 3 + ["abcdef"]) == [True, False, False, False]


@pytest.mark.parametrize("kind", [D.MinHashDedup, D.SentenceDedup])
def test_a_language_is_checked_at_once(kind):
    assert kind().language == "eng"
    for language, error in [("no code", ValueError), (7, TypeError), ("kor", NotImplementedError)]:
        with pytest.raises(error):
            kind(language=language)
    with pytest.raises(TypeError, match="Did you mean 'language'"):
        kind(langauge="deu_Latn")


def test_any_language_will_do_where_nothing_is_tokenized():
    options = {"split_sentences": False, "min_doc_words": 0, "min_num_sentences": 0}
    assert D.sentence_dedup(["가\n나\n다"] * 2, language="kor", **options).keep == [True, False]


def test_a_footer_stays_once_and_a_page_of_nothing_else_goes():
    corpus = D.SentenceDedup(min_doc_words=10)
    first, rest = corpus.add(PAGES[:2]), corpus.add(PAGES[2:])
    assert (first, rest, corpus.duplicates()) == (range(2), range(2, 3), [(1, 3), (2, 0)])
    left = [PAGES[0], PAGES[1].removesuffix(f" {FOOTER}"), ""]
    assert corpus.filter(PAGES[:2], start=first.start) == (left[:2], [True, True])
    assert corpus.filter(PAGES[2:], start=rest.start) == ([""], [False])
    assert corpus.fit(PAGES) == (left, [True, True, False])
    assert len(corpus) == 3


def test_sentences_in_batches_are_datatroves_with_either_tokenizer():
    texts, options = docstrings()[:80], {"n_sentences": 1, "min_doc_words": 8}
    corpus = D.SentenceDedup(sentence_reference.datatrove_config(**options))
    batches = add_in_batches(corpus, texts, 30)
    pairs = [
        pair
        for batch, numbers in batches
        for pair in zip(*corpus.filter(batch, start=numbers.start), strict=True)
    ]
    expected = sentence_reference.sentence_dedup(texts, **options)
    assert [text if keep else None for text, keep in pairs] == expected != list(texts)
    with pytest.warns(D.FallbackWarning):
        slow = D.sentence_dedup(texts, python_tokenizer=True, **options)
    assert list(zip(*slow, strict=True)) == pairs


def test_a_document_may_have_more_windows_than_datatroves_files_can_number():
    options = {"split_sentences": False, "min_doc_words": 0, "min_num_sentences": 0}
    text = "again\n" * 70_000 + "end"
    assert D.sentence_dedup(text, n_sentences=1, **options) == ("again\nend", True)


@given(
    st.lists(st.lists(st.sampled_from(["aa", "bb ", "bb", "#c", ""])).map("\n".join), max_size=9),
    st.integers(0, 3),
    st.integers(1, 4),
)
def test_lines_in_batches_are_the_twins(texts, threshold, size):
    corpus = D.LineDedup(frequency_threshold=threshold)
    batches = add_in_batches(corpus, texts, size)
    left = [text for batch, at in batches for text in corpus.filter(batch, start=at.start).text]
    assert left == lines_twin.line_dedup(texts, frequency_threshold=threshold)


def test_lines_report_what_they_removed():
    corpus = D.LineDedup(frequency_threshold=1, lowercase=True, drop_empty=True)
    texts = ["Home\nNews", "home\nSport\nNews", "HOME", "Weather\nhome"]
    assert corpus.fit(texts) == (["", "Sport", "", "Weather"], [False, True, False, True])
    assert corpus.duplicates() == [(0, 0), (0, 1), (1, 0), (1, 2), (2, 0), (3, 1)]
    assert corpus.frequent_lines() == [("Home", 4, [0, 1, 2]), ("News", 2, [0, 1])]


@pytest.mark.parametrize("options", [{}, {"lowercase": True, "ignore_special_character": True}])
def test_line_hashes_are_the_twins(options):
    texts = [*docstrings()[:50], "", " ΟΔΟΣ\r\n<p>\n12 ٣!"]
    assert D.line_hashes(texts, **options) == lines_twin.line_hashes(texts, **options)


@pytest.mark.parametrize("kind", [D.SentenceDedup, D.LineDedup])
def test_only_what_was_added_can_be_filtered(kind):
    corpus = kind()
    corpus.add(PAGES)
    for start, message in [(1, "beyond the 3"), (-1, "at least 0")]:
        with pytest.raises(ValueError, match=message):
            corpus.filter(PAGES, start=start)


@given(st.lists(st.lists(st.text("abA", max_size=3))), st.booleans())
def test_exact_masks_are_final_batch_by_batch(batches, normalize):
    corpus, seen = D.ExactDedup(normalize=normalize), {}
    for batch in batches:
        keys = [(text.lower() if normalize else text, object()) for text in batch]
        assert corpus.add(batch) == [seen.setdefault(key, own) is own for key, own in keys]
    assert len(corpus) == len(seen)
    corpus.reset()
    assert corpus.add("a") is True


@pytest.mark.parametrize("kind", [*CORPORA, D.ExactDedup])
def test_a_failed_add_leaves_no_trace(kind):
    corpus, twin = kind(), kind()
    corpus.add(PAGES[:1])
    twin.add(PAGES[:1])
    with pytest.raises(UnicodeEncodeError):
        corpus.add([*PAGES * 3, "x " * 10**6, "\udfff"], threads=2)
    assert corpus.add(PAGES) == twin.add(PAGES)
    if kind in CORPORA:
        with pytest.raises(UnicodeEncodeError):
            corpus.fit(["\udfff"])
        assert corpus.duplicates() == twin.duplicates()
        corpus.reset()
        assert (len(corpus), corpus.duplicates()) == (0, [])


@pytest.mark.parametrize("kind", CORPORA)
def test_threads_may_add_at_once(kind):
    texts = docstrings()[:25] * 8
    batches = [texts[at : at + 10] for at in range(0, len(texts), 10)]
    corpus, serial = kind(), kind()

    def add(batch):
        corpus.duplicates()
        return corpus.add(batch).start, batch

    with ThreadPoolExecutor(4) as pool:
        for start, batch in sorted(pool.map(add, batches)):
            assert serial.add(batch).start == start
    assert corpus.duplicates() == serial.duplicates() != []


def test_threads_that_add_the_same_texts_keep_each_once():
    corpus, texts = D.ExactDedup(), list(map(str, range(2000)))
    with ThreadPoolExecutor(4) as pool:
        masks = list(pool.map(corpus.add, [texts] * 8))
    assert set(map(sum, zip(*masks, strict=True))) == {1}


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (D.ExactDedup, 16),
        (D.MinHashDedup, 8 * 112),
        (D.LineDedup, 32),
        (lambda: D.SentenceDedup(n_sentences=1), 16),
    ],
)
def test_many_small_batches_take_the_stated_memory(make, size):
    texts = [f"This is text number {number} of many." for number in range(10_000)]
    make().add(texts[:9])
    tracemalloc.start()
    corpus = make()
    add_in_batches(corpus, texts, 50)
    gc.collect()
    # Other tests may have left threads that allocate too.
    ours = [tracemalloc.Filter(True, f"{package.__path__[0]}/*") for package in (D, np)]
    held = sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces(ours).traces)
    tracemalloc.stop()
    assert size * len(texts) <= held < size * len(texts) * 1.02 + 30_000


def test_distinct_documents_pass_through_all_four_methods_unchanged():
    texts = [
        f" The {tree} grew tall. No {tree} grew faster!\nWho planted that {tree}? Ask the {tree}.\n"
        for tree in ["ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "oak"]
    ]
    everything = [True] * len(texts)
    assert D.exact_dedup(texts, normalize=True) == D.minhash_dedup(texts) == everything
    assert D.line_dedup(texts, frequency_threshold=1) == (texts, everything)
    assert D.sentence_dedup(texts, n_sentences=1) == (texts, everything)
