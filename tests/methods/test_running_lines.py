import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.lines.running import in_running_sentence

lines = st.tuples(st.text("aAéÉ1 \r.?。”)", max_size=4), st.booleans())


def spared(texts, frequent):
    rows = np.array(frequent, np.uint64).reshape(-1, 2)
    return in_running_sentence(pa.array(texts, pa.large_string()), rows).tolist()


def twin(document):
    """For each frequent one of the lines `(text, is frequent)`, whether it is spared."""
    padded = [("", True), *((text.strip(), often) for text, often in document), ("", True)]
    for i in range(1, len(padded) - 1):
        (before, often_before), (line, often), (after, often_after) = padded[i - 1 : i + 2]
        is_open = before.rstrip("”)")[-1:] not in ".?。"
        if often:
            yield (after[:1].islower() and not often_after) or (
                line[:1].islower() and is_open and not often_before
            )


@given(st.lists(st.lists(lines, min_size=1), max_size=4))
def test_spared_lines_are_the_twins(documents):
    texts = ["\n".join(text for text, _ in each) for each in documents]
    frequent = [
        (i, j) for i, each in enumerate(documents) for j, line in enumerate(each) if line[1]
    ]
    assert spared(texts, frequent) == [answer for each in documents for answer in twin(each)]


def test_a_wrapped_sentence_stays_whole_and_a_footer_goes():
    text = "The company said\nit would pay a dividend, a spokesman\nsaid.\nAll rights reserved"
    assert spared([text], [(0, 0), (0, 2), (0, 3)]) == [True, True, False]


def test_rows_outside_the_texts_are_refused():
    with pytest.raises(ValueError, match="within"):
        spared(["one line"], [(0, 1)])
    with pytest.raises(IndexError):
        spared(["one line"], [(1, 0)])
