import pyarrow as pa
import xxhash
from hypothesis import given
from hypothesis import strategies as st

from _daskdedup.hashing.digests import xxh128


@given(st.lists(st.text(max_size=400)), st.integers(0, 3))
def test_digests_equal_the_xxhash_package(texts, skip):
    digests = xxh128(pa.array(texts, pa.large_string())[skip:]).tolist()
    assert [high << 64 | low for high, low in digests] == [
        xxhash.xxh3_128_intdigest(text.encode()) for text in texts[skip:]
    ]
