import random

from hypothesis import given
from hypothesis import strategies as st

from daskdedup.report.differences import differences
from daskdedup.report.excerpts import excerpt
from support.texts import docstrings

PIECES = st.lists(
    st.sampled_from([*"ab 1,.\n雨é\u0301\u200d", "a long and quite ordinary phrase " * 2])
)


def changes(a, b):
    return [(left, right) for left, right in differences(a, b) if left != right]


@given(PIECES.map("".join), PIECES.map("".join))
def test_the_stretches_spell_both_texts(a, b):
    stretches = list(differences(a, b))
    assert "".join(left for left, _ in stretches) == a
    assert "".join(right for _, right in stretches) == b


def test_words_and_numbers_differ_whole():
    tail = " and then the rest of the sentence goes on as before"
    assert changes("It walked 1,250 m" + tail, "It talked 1,350 m" + tail) == [
        ("walked 1,250", "talked 1,350")
    ]
    assert changes("ذهب الولد إلى المدرسة", "ذهب الولد إلى المدينة") == [("المدرسة", "المدينة")]


def test_scripts_without_spaces_differ_by_characters_with_their_marks():
    assert changes("今天下了一场大雨河水涨了", "今天下了一场小雨河水涨了") == [("大", "小")]
    assert changes("วันนี้ดีมาก", "วันนี้ดูมาก") == [("ดี", "ดู")]


def test_far_apart_changes_in_a_huge_text_all_show():
    rng, vocabulary = random.Random(0), " ".join(docstrings()).split()
    parts = [" ".join(rng.choices(vocabulary, k=200_000)) for _ in range(4)]
    a = f"{parts[0]} alpha {parts[1]} {parts[2]} gamma"
    b = f"{parts[0]} beta {parts[1]} {parts[3]} {parts[2]} delta"
    left, right = excerpt(differences(a, b))
    assert [span.text for span in left if span.kind == "changed"] == ["alpha", "gamma"]
    assert sum(len(span.text) + span.skipped for span in right) == len(b)
    assert sum(len(span.text) for span in right) < 3000


def test_a_url_that_an_inserted_passage_shares_is_no_place_to_align_at():
    rng, url = random.Random(0), " https://example.org/a/long/path/to/the/same/page "
    inserted, shared = (
        url.join(" ".join(str(rng.random()) for _ in range(3)) for _ in range(400)) for _ in "ab"
    )
    a, b = f"{'x' * 5000} {shared}", f"{'y' * 5000} {inserted} {shared}"
    assert sum(len(left) for left, right in differences(a, b) if left != right) == 5000


def test_endless_differences_are_cut_short():
    a = "one two three four five six seven eight nine ten " * 100_000
    for b in (a.replace("five", "5"), a.upper()):
        for side in excerpt(differences(a, b)):
            assert side[-1].kind.endswith("skipped") or side[-2].kind.endswith("skipped")
            assert sum(len(span.text) for span in side) < 4000
