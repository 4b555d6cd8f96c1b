import pickle

import pyarrow as pa
import pytest

from daskdedup.text.arrow import TEXT_TYPES, as_texts, is_text

TEXTS = ["один", None, "", "a text too long to lie inside a view", "один"]


@pytest.mark.parametrize("kind", [kind for kind in TEXT_TYPES if kind != pa.null()], ids=str)
def test_every_layout_gives_the_same_texts(kind):
    array = pa.array(["left out", *TEXTS], kind)[1:]
    coded = pa.DictionaryArray.from_arrays(pa.array([0, None, 2, 3, 0], pa.int8()), array)
    for column in (array, pa.chunked_array([array[:2], array[:0], array[2:]]), coded):
        assert as_texts(column).equals(pa.array(TEXTS, pa.large_string()))


def test_columns_without_text_are_accepted():
    assert as_texts(pa.nulls(2)).to_pylist() == [None, None]
    assert as_texts(pa.chunked_array([], pa.string())).to_pylist() == []


def test_one_chunk_is_read_in_place():
    array = pa.array(TEXTS)
    assert as_texts(pa.chunked_array([array])).buffers()[2].address == array.buffers()[2].address


@pytest.mark.parametrize("kind", [pa.binary(), pa.string()], ids=str)
@pytest.mark.parametrize("bad", [b"\xff", b"cut \xd0", b"\xed\xa0\x80"])
def test_invalid_utf8_names_its_row(kind, bad):
    chunks = [pa.array(rows, pa.binary()).view(kind) for rows in ([b"a", None], [b"b", bad])]
    with pytest.raises(UnicodeDecodeError, match="in row 3") as caught:
        as_texts(pa.chunked_array(chunks))
    assert pickle.loads(pickle.dumps(caught.value)).row == 3


@pytest.mark.parametrize(
    "column", [pa.array([1]), pa.array([["a"]]), pa.array([1]).dictionary_encode()]
)
def test_other_types_are_refused(column):
    assert not is_text(column.type)
    with pytest.raises(TypeError, match="column of strings"):
        as_texts(column)
