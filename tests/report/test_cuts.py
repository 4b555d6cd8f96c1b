"""What the summary and the report say of the methods that cut text."""

from functools import partial

import pyarrow as pa
import pytest

import daskdedup as dedup
from daskdedup.methods.core.examples import AROUND_BYTES, CutText
from support.reports import find, report, texts, words

NOTICE = "We use cookies here. They help us. You may refuse them."
METHODS = [
    partial(dedup.lines, frequency_threshold=1),
    partial(dedup.substrings, min_bytes=40, min_doc_bytes=0),
    partial(dedup.sentences, min_doc_words=0, min_num_sentences=0),
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("files", [1, 3])
def test_a_passage_is_shown_within_the_text_around_it(tmp_path, method, files):
    docs = [f"<b>Début {name}.\n{NOTICE}" for name in ("apple", "pear", "melon")]
    [passages] = find(report(tmp_path, docs, method, files), "passages")
    [around] = find(passages, "around")
    assert texts(passages, "text") == [NOTICE]
    assert "".join(around.itertext()).strip() == docs[1]
    assert [each.strip() for each in texts(around, "del")] == [NOTICE]


@pytest.mark.parametrize("method", METHODS)
def test_a_repeat_that_is_spared_is_not_listed(tmp_path, method):
    docs = [f"```\nStart {n}.\n{NOTICE}\nEnd {n}.\n```" for n in range(3)]
    assert not find(report(tmp_path, docs, method), "passages")


def test_the_page_lists_lines_by_their_cuts(tmp_path):
    docs = [f"Firm {n} will pay, a spokesman\nsaid.\nFooter" for n in range(9)]
    docs += [f"Menu\nStory {n}\nFooter" for n in range(7)] + ["said.\nThe last"]
    docs += [f"Firm {n} will not pay, its owner\nsaid." for n in range(20)]
    [passages] = find(report(tmp_path, docs, dedup.lines, files=4), "passages")
    shown = zip(texts(passages, "b"), texts(passages, "text"), strict=True)
    assert list(shown) == [("15", "Footer"), ("6", "Menu"), ("1", "said.")]


@pytest.mark.parametrize(
    ("method", "reason"),
    [
        ("lines", "if lines leaves it blank."),
        ("substrings", "or with under 200 bytes and under a third of its text."),
        ("sentences", "leaves it with under 50 words or with under 3 sentences."),
    ],
)
def test_dropped_documents_are_counted_and_explained(tmp_path, method, reason):
    docs = [" ".join(f"This is sentence {n} of the story." for n in range(20))] * 7
    summary = dedup.Job(pa.table({"text": docs}), [method]).run()
    assert (summary["steps"][0]["documents_removed"], summary["documents_out"]) == (6, 1)
    assert reason in repr(summary)
    assert reason in words(report(tmp_path, docs, getattr(dedup, method)))
    assert reason not in repr(dedup.Job(pa.table({"text": docs[:1]}), [method]).run())


def test_long_surroundings_and_passages_are_shortened_at_whole_characters():
    text = CutText.of_pieces([b"a" + "語".encode() * 999] * 3, [False, True, False])
    before, after = ("".join(side) for side in zip(*text.around(*text.cuts[0]), strict=True))
    assert after == f"…{'語' * (AROUND_BYTES // 3)}a{'語' * (AROUND_BYTES // 3 - 1)}…"
    assert " … " in before and len(before) < 400
