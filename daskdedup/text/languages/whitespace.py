"""datatrove's WhitespaceTokenizer, which it gives to languages that have no better one."""

import pyarrow as pa

from _daskdedup.sentences.plain import split_sentences
from daskdedup.text import unicode
from daskdedup.text.located import LocatingTokenizer
from daskdedup.text.tokenizer import Pieces, Tokenizer

# What ends a sentence for datatrove.
TERMINALS = (
    r"[\n!.?\u0589\u061d-\u061f\u06d4\u0700-\u0702\u07f9\u0837\u0839\u083d\u083e\u0964\u0965"
    r"\u104a\u104b\u1362\u1367\u1368\u166e\u1735\u1736\u17d4-\u17d6\u17d9\u17da\u1803\u1809"
    r"\u1944\u1945\u1aa8-\u1aab\u1b5a\u1b5b\u1b5e\u1b5f\u1b7d\u1b7e\u1c3b\u1c3c\u1c7e\u1c7f"
    r"\u203c\u203d\u2047-\u2049\u2e2e\u2e3c\u2e53\u2e54\u3002\ua4ff\ua60e\ua60f\ua6f3\ua6f7"
    r"\ua876\ua877\ua8ce\ua8cf\ua92f\ua9c8\ua9c9\uaa5d-\uaa5f\uaaf0\uaaf1\uabeb\ufe52\ufe56"
    r"\ufe57\uff01\uff0e\uff1f\uff61\U00010a56\U00010a57\U00010f55-\U00010f59"
    r"\U00010f86-\U00010f89\U00011047\U00011048\U000110be-\U000110c1\U00011141-\U00011143"
    r"\U000111c5\U000111c6\U000111cd\U000111de\U000111df\U00011238\U00011239\U0001123b"
    r"\U0001123c\U000112a9\U0001144b\U0001144c\U000115c2\U000115c3\U000115c9-\U000115d7"
    r"\U00011641\U00011642\U0001173c-\U0001173e\U00011944\U00011946\U00011a42\U00011a43"
    r"\U00011a9b\U00011a9c\U00011c41\U00011c42\U00011ef7\U00011ef8\U00011f43\U00011f44"
    r"\U00016a6e\U00016a6f\U00016af5\U00016b37\U00016b38\U00016b44\U00016e98\U0001bc9f"
    r"\U0001da88]"
)


class WhitespaceTokenizer(LocatingTokenizer):
    """Despite its name, its words are those of `generic`: spaCy's multi-language tokenizer."""

    def __init__(self, generic: Tokenizer) -> None:
        self._generic = generic
        self._terminal = unicode.table(unicode.matching(TERMINALS))
        self._capital = unicode.table(unicode.matching(r"\p{Lu}"))

    def words(self, texts: pa.LargeStringArray) -> Pieces:
        return self._generic.words(texts)

    def sentences(self, texts: pa.LargeStringArray) -> Pieces:
        return Pieces(*split_sentences(texts, self._terminal, self._capital))
