import pytest
from hypothesis import given
from hypothesis import strategies as st

from daskdedup.config import LineDedupConfig
from daskdedup.methods.lines import Lines
from daskdedup.methods.lines.listing import FREQUENT_LINES, LINE_CHARS
from support import lines_twin
from support.steps import documents_of, run
from support.texts import docstrings

FRAGMENTS = [
    *"aAbΣσς1٣².,-#<>/{};İıſK😀 \t\r\x1c\x85\xa0\u2028\u3000",
    *["\\begin{", "\\end{", "\\end", "<a", "</", "ΑΣ"],
]
LINE = st.lists(st.sampled_from(FRAGMENTS), max_size=4).map("".join)
CORPUS = st.lists(LINE, min_size=1, max_size=12).flatmap(
    lambda lines: st.lists(st.lists(st.sampled_from(lines), max_size=5).map("\n".join), max_size=8)
)
OPTIONS = st.fixed_dictionaries(
    {"frequency_threshold": st.integers(0, 2), "min_line_length": st.integers(0, 3)}
    | {
        name: st.booleans()
        for name, default in vars(LineDedupConfig()).items()
        if isinstance(default, bool)
    }
)
SIZE = st.integers(1, 9)


def lines(**options):
    return Lines.compatible(**options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"frequency_threshold": 1, "min_line_length": 30},
        {"frequency_threshold": 2, "lowercase": True, "ignore_special_character": True},
    ],
)
def test_real_text_is_cut_as_the_twin_cuts_it(options):
    texts = list(docstrings())
    expected = lines_twin.line_dedup(texts, **options)
    assert expected != texts
    assert run(lines(**options), texts, sign_size=170, apply_size=250).text == expected


@given(CORPUS, OPTIONS, SIZE, SIZE)
def test_any_text_is_cut_as_the_twin_cuts_it(texts, options, sign_size, apply_size):
    result = run(lines(**options), texts, sign_size=sign_size, apply_size=apply_size)
    assert result.text == lines_twin.line_dedup(texts, **options)
    assert result == run(lines(**options), texts)


@given(OPTIONS)
def test_every_short_line_is_spared_or_compared_as_by_the_twin(options):
    texts = [a + b + c for a in FRAGMENTS for b in ["", *FRAGMENTS] for c in ["", ">", "> a"]]
    places = lines(**options | {"frequency_threshold": 1}).places(documents_of(texts))
    md5s = [md5 for (md5,) in lines_twin.line_hashes(texts, **options)]
    rows = (places[:, 2] - 2**40).tolist()
    assert rows == [row for row, md5 in enumerate(md5s) if md5]
    pairs = {(md5s[row], key) for row, key in zip(rows, places[:, 0].tolist(), strict=True)}
    assert len(pairs) == len(dict(pairs)) == len({key for _, key in pairs})


@given(CORPUS, OPTIONS, st.data())
def test_groups_give_what_separate_runs_give(texts, options, data):
    groups = [data.draw(st.sampled_from([0, 5, 2**64 - 1])) for _ in texts]
    languages = [data.draw(st.sampled_from(["eng", "no code"])) for _ in texts]
    left = run(lines(**options), texts, groups, languages, sign_size=3).text
    for group in set(groups):
        rows = [row for row, each in enumerate(groups) if each == group]
        alone = lines_twin.line_dedup([texts[row] for row in rows], **options)
        assert [left[row] for row in rows] == alone


def test_a_lone_document_is_unchanged_even_among_nulls():
    method = lines(frequency_threshold=0)
    assert run(method, [None, "one\ntwo", None], sign_size=1).text == [None, "one\ntwo", None]
    assert run(method, ["", "one\ntwo"], sign_size=1).text == ["", ""]


def test_a_null_is_not_an_empty_line():
    result = run(
        lines(frequency_threshold=1, min_line_length=0, skip_brackets=False), [None, "a\n"]
    )
    assert (result.text, result.keep) == ([None, "a\n"], [True, True])


def test_a_line_in_every_document_is_one_key_row():
    keys = lines().sign(documents_of(["menu\nmenu"] * 20_000), threads=2)
    assert keys[0, :, -1].tolist() == [20_000, 20_000]  # with the counter of documents


@pytest.mark.parametrize("drop_empty", [False, True])
def test_documents_with_only_whitespace_left_are_counted_and_may_be_dropped(drop_empty):
    texts = ["menu", "menu\n \nmenu\n", "menu\nnews", "", None]
    result = run(lines(frequency_threshold=2, drop_empty=drop_empty), texts)
    assert result.text == ["", " \n", "news", "", None]
    assert result.keep == [not drop_empty, not drop_empty, True, True, True]
    assert result.counts == {"lines_removed": 4, "documents_edited": 3, "documents_emptied": 2}


def test_samples_are_the_most_frequent_lines_however_the_corpus_is_split():
    texts = ["\n".join(f" Line {n}" for n in range(row, 40)) for row in range(40)]
    samples = run(lines(), texts).frequent
    assert [(each[0].count, each[0].text) for each in samples] == [
        (n + 1, f"Line {n}") for n in range(39, 39 - FREQUENT_LINES, -1)
    ]
    assert [example.document - 2**40 for example in samples[0]] == [0, 1, 2]
    assert run(lines(), texts, sign_size=7, apply_size=1).frequent == samples


def test_a_long_sample_is_clipped():
    (sample,) = run(lines(frequency_threshold=1), ["a" + "😀" * 10**5] * 2).frequent
    assert sample[0].text == "a" + "😀" * (LINE_CHARS - 2) + "…"
