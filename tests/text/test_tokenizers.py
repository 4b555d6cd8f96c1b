"""The tokenizers that do not follow spaCy's rules, against datatrove's."""

import ast
import inspect
import re
import shutil
import string
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from itertools import chain, pairwise
from random import Random
from types import SimpleNamespace

import pyarrow as pa
import pytest
from datatrove.utils.text import TERMINAL_PUNCTUATION
from datatrove.utils.word_tokenizers import chunk_text_on_bytes, load_word_tokenizer
from hypothesis import given
from hypothesis import strategies as st
from indicnlp.tokenize import sentence_tokenize
from pythainlp.tokenize import word_tokenize
from pythainlp.util import Trie

from _daskdedup.sudachi.segmenter import Segmenter
from _daskdedup.tokenize.pyvi import SPELLINGS
from daskdedup.errors import TokenizerError
from daskdedup.text.languages import vietnamese
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.text.languages.japanese import sudachi
from daskdedup.text.languages.japanese import tokenizer as japanese
from daskdedup.text.languages.table import languages
from daskdedup.text.languages.thai.tokenizer import ThaiTokenizer
from support.paragraphs import PARAGRAPHS
from support.spacy_rules import in_bytes, per_text, strings

pytestmark = pytest.mark.filterwarnings("ignore:Dictionary.create")  # datatrove's call

INDIC = {
    language.arg: code
    for code, language in languages().items()
    if language.tokenizer == "IndicNLPTokenizer" and "_" in code
}
WHITESPACE = "chr_Cher"
KERNELS = [WHITESPACE, "hin_Deva", "urd_Arab", "cmn_Hani", "jpn_Jpan", "tha_Thai", "vie_Latn"]
COMMON = [*" \n\t\xa0..!?,:\"'()", "  ", "\r\n", "a", "Ab", "U.S.", "1", "23", "4.5", "%", "…"]
FRAGMENTS = {
    WHITESPACE: [*"ᏣᎳᎩ”ΩA።。\U0001144b", "A.", "\n\n"],
    "hin_Deva": [*"।॥\\/१½\u1c7e\uabec", "डॉ.", " ए.", "यह घर है", "1 . 2", "3/4"],
    "tam_Taml": [*"।\\/௧", " கு.", " பி.", "இது ஒரு வீடு", "1,2"],
    "cmn_Hani": [
        *"。，“”+#&_-的了是我不丐鿕鿖𠀀",
        "北京大学",
        "研究生命",
        "T恤",
        "c++",
        "杭研",
        "江大桥",
    ],
    "jpn_Jpan": [
        *"。、「」　ｶﾞ㍿ー\u0301",
        "東京都に",
        "行きました",
        "コンピュータ",
        "二千十",
        "New York",
    ],
    "tha_Thai": [*"ๆฯ๑เ้", "ภาษาไทย", "วันนี้อากาศดี", "ครับ", "12:30"],
    "vie_Latn": ["học sinh ", "Hà Nội", " đi ", "Tp.", "->", "a@b.vn", "http://a.vn", "thành\nphố"],
}

# Few fragments at a time, so that they meet in the combinations that one rule is about.
RULES = {
    "Japanese numbers": (
        "jpn_Jpan",
        [*"015,,..〇一二十百千万億零壱円 ０，", "000", "十八", "1,000"],
    ),
    "katakana": ("jpn_Jpan", [*"アカキァーッンヽﾞｶｰ-〜゛ aЖ\u200d\u0301", "アイス", "クリーム"]),
    "Japanese readings": (
        "jpn_Jpan",
        [*"漢字々(（)）かなカ㈱…ー-Aİǅ㍿\0\ufe0f⒈½Ⅳ", "漢(か", "な)"],
    ),
    "Thai clusters": ("tha_Thai", [*"เเแโไกกรรนอยวาะำ้่ีัิืุ็์\n "]),
    "Thai numbers": ("tha_Thai", [*"012๑.,: a-\r\n\t\0(|<!ก", "xxpad", "ครับ", "และ"]),
    "Thai ambiguity": ("tha_Thai", ["ตา", "กลม", "ตาก", "ลม", "มา", "กา", "ก", "มาก", "นาน", "อก"]),
    "Vietnamese symbols": ("vie_Latn", [*"aĐ1٣²._,@-+>= \0", "://", "Mrs", "ThS", "a@b", ".vn"]),
    "Vietnamese case": ("vie_Latn", [*"aAİßǅΣ1 \n", " học", " sinh", " Hà", " NỘI", " xã hội"]),
}


def tokenizer(code):
    return TokenizerChoice(code).tokenizer()


def texts_of(fragments):
    return st.lists(st.lists(st.sampled_from(fragments), max_size=30).map("".join), max_size=8)


def assert_words_as_datatrove(code, texts):
    split = load_word_tokenizer(code).word_tokenize
    expected = [[f"{word} " for word in split(text)] for text in texts]
    assert per_text(tokenizer(code).words(strings(texts))) == expected


def assert_as_datatrove(code, texts):
    assert_words_as_datatrove(code, texts)
    ours, theirs, batch = tokenizer(code), load_word_tokenizer(code), strings(texts)
    assert per_text(ours.sentences(batch)) == [theirs.sent_tokenize(text) for text in texts]
    for text, ends in zip(texts, per_text(ours.spans(batch)), strict=True):
        try:
            expected = in_bytes(text, *(end for _, end in theirs.span_tokenize(text)))
        except ValueError:
            assert len(ends) == len(theirs.sent_tokenize(text))
            assert all(start < end for start, end in pairwise([0, *ends, len(text.encode()) + 1]))
        else:
            assert ends == expected, text


@pytest.mark.parametrize("code", FRAGMENTS)
@given(data=st.data())
def test_tricky_text_splits_as_in_datatrove(code, data):
    assert_as_datatrove(code, data.draw(texts_of(COMMON + 2 * FRAGMENTS[code])))


@pytest.mark.parametrize(("code", "fragments"), RULES.values(), ids=RULES)
def test_each_rule_is_as_in_datatrove(code, fragments):
    random, most = Random(0), 200 if code == "tha_Thai" else 30  # Thai is cut every 120 characters
    pools = (random.sample(fragments, random.randint(2, len(fragments))) for _ in range(300))
    texts = ["".join(random.choices(pool, k=random.randint(1, most))) for pool in pools]
    assert_words_as_datatrove(code, texts)
    assert_as_datatrove(code, texts[:40])


@pytest.mark.parametrize("code", ["jpn_Jpan", "tha_Thai", "vie_Latn"])
@given(data=st.data())
def test_any_characters_split_as_in_datatrove(code, data):
    parts = st.lists(st.text(max_size=3) | st.sampled_from(FRAGMENTS[code]), max_size=12)
    assert_as_datatrove(code, [data.draw(parts.map("".join))])


def test_pyvi_knows_no_syllable_that_the_kernel_would_miss():
    """Sigma has two lower cases, and CRFsuite would read a URL only up to a NUL in it."""
    known = "".join(chain(vietnamese._model().endings(SPELLINGS), *vietnamese._phrases()))
    assert "học" in known
    assert not re.search("[σς]|://", known)


@pytest.mark.parametrize("code", FRAGMENTS)
def test_prose_splits_as_in_datatrove(code):
    assert_as_datatrove(code, ["", *map(" ".join, PARAGRAPHS.values())])


@pytest.mark.parametrize("code", FRAGMENTS)
def test_threads_share_a_tokenizer(code):
    ours, batch = tokenizer(code), strings(PARAGRAPHS.get(code, PARAGRAPHS["arb_Arab"]))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: per_text(ours.spans(batch)), range(12)))
    assert results == 12 * [per_text(ours.spans(batch))]


def test_every_terminal_ends_a_plain_sentence():
    chars = {*TERMINAL_PUNCTUATION, *(chr(ord(char) + 1) for char in TERMINAL_PUNCTUATION)}
    assert_as_datatrove(WHITESPACE, [f"a{char}b." for char in sorted(chars)])


@pytest.mark.parametrize("arg", sorted(INDIC.keys() - {"ur"}))
def test_indic_abbreviations_are_known_in_each_script(arg):
    source = ast.parse(inspect.getsource(sentence_tokenize.is_acronym_abbvr))
    words = ast.literal_eval(next(node for node in ast.walk(source) if isinstance(node, ast.Set)))
    transliterate = sentence_tokenize.unicode_transliterate.UnicodeIndicTransliterator.transliterate
    words |= {transliterate(word, "hi", arg) for word in words}
    words |= {*map(chr, range(0x900, 0xE00)), *(f"ක{chr(sign)}" for sign in range(0xDCA, 0xDE0))}
    texts = [f"one two {word}. three four. five six" for word in sorted(words)]
    assert_as_datatrove(INDIC[arg], [*texts, "one two. three। four", string.punctuation])


def test_indic_spans_survive_the_spaces_that_the_splitter_adds():
    text = "see a.b.c here now. then more text."
    with pytest.raises(ValueError, match="substring not found"):
        load_word_tokenizer("tam_Taml").span_tokenize(text)
    assert per_text(tokenizer("tam_Taml").spans(strings([text]))) == [[19, len(text)]]


@given(texts_of([*COMMON, *"۔،؟٪؉\\", "یہ گھر ہے", "1.2"]))
def test_urdu_words_are_datatroves(texts):
    assert_words_as_datatrove("urd_Arab", texts)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("یہ گھر ہے وہ  باغ\nتھا۔ بس۔", ["یہ گھر ہے", "وہ باغ تھا۔"]),
        ("یہ گھر ہے اور وہ باغ", ["یہ گھر ہے اور وہ باغ"]),
        ("یہ گھر ہے ، وہ کون؟ نیا دن", ["یہ گھر ہے ،", "وہ کون؟", "نیا دن"]),
    ],
)
def test_urdu_sentences_follow_urduhack(text, expected):
    # UrduHack needs TensorFlow and an old click, so its answers are written down.
    assert per_text(tokenizer("urd_Arab").sentences(strings([text]))) == [expected]


@pytest.mark.parametrize("code", KERNELS)
@pytest.mark.parametrize("unit", ["a", ".", "\n", "A.", "a.", "1.", "丐", "ہے ", "ア", "มา"])
def test_kernels_take_a_long_run(code, unit):
    ours, batch = tokenizer(code), strings([unit * 100_000])
    words = ours.words(batch).strings
    assert words.buffers()[2].to_pybytes().count(unit[0].encode()) == 100_000 * (unit != "\n")
    assert (ours.spans(batch).ends <= batch.nbytes).all()


@pytest.mark.parametrize("code", KERNELS)
@given(st.lists(st.lists(st.binary(max_size=3) | st.sampled_from([b"\xe4\xb8", b". ", b"1"]))))
def test_kernels_stay_within_malformed_bytes(code, parts):
    blobs = list(map(b"".join, parts))
    ours, batch = tokenizer(code), pa.array(blobs, pa.large_binary()).view(pa.large_string())
    assert len(ours.words(batch).starts) == len(blobs) + 1
    for blob, ends in zip(blobs, per_text(ours.spans(batch)), strict=True):
        assert all(0 <= end <= len(blob) for end in ends)


@given(st.lists(st.tuples(st.sampled_from("aé字𠀀"), st.integers(0, 30_000)), max_size=5))
def test_japanese_chunks_are_datatroves(runs):
    text = "a" + "".join(char * count for char, count in runs)
    assert list(japanese.chunks(text)) == chunk_text_on_bytes(text, 40_000)


def test_a_long_japanese_page_splits_as_in_datatrove():
    text = "".join(PARAGRAPHS["jpn_Jpan"]) * 14 + "あい a. b " * 2000
    cut = len(next(japanese.chunks(text)))
    text = f"{text[: cut - 3]} a {text[cut:]}"
    assert next(japanese.chunks(text)).endswith("a ")  # which shifts datatrove's later spans
    assert_as_datatrove("jpn_Jpan", [text, "短い。"])


def test_a_japanese_word_may_start_with_a_space():
    assert_as_datatrove("jpn_Jpan", ["絵 \u0304 \u0304 です。次の文。", "顔 / \u0304。まだ"])


def test_a_japanese_page_that_stops_datatrove_is_split():
    text = "㌀。" * 6000
    with pytest.raises(Exception, match="too long"):
        load_word_tokenizer("jpn_Jpan").word_tokenize(text)
    (words,) = per_text(tokenizer("jpn_Jpan").words(strings([text])))
    assert "".join(words).replace(" ", "") == text


def test_a_variable_names_the_japanese_dictionary(monkeypatch, tmp_path):
    batch = strings(PARAGRAPHS["jpn_Jpan"])
    usual = tokenizer("jpn_Jpan")
    monkeypatch.setenv("DASKDEDUP_SUDACHI_DICT", str(tmp_path / "other.dic"))
    with pytest.raises(TokenizerError, match=r"other\.dic.*DASKDEDUP_SUDACHI_DICT"):
        tokenizer("jpn_Jpan")
    (tmp_path / "other.dic").symlink_to(files("sudachidict_core") / "resources" / "system.dic")
    assert tokenizer("jpn_Jpan") is not usual
    assert per_text(tokenizer("jpn_Jpan").words(batch)) == per_text(usual.words(batch))
    assert {"other.dic", "sudachipy"} < TokenizerChoice("jpn_Jpan").fingerprint().keys()


def test_a_damaged_japanese_dictionary_is_named(monkeypatch, tmp_path):
    (tmp_path / "bad.dic").write_bytes(b"no dictionary" * 100)
    monkeypatch.setenv("DASKDEDUP_SUDACHI_DICT", str(tmp_path / "bad.dic"))
    with pytest.raises(TokenizerError, match=r"bad\.dic"):
        tokenizer("jpn_Jpan")


@pytest.mark.parametrize("block", ["TrieIndex", "WordPointers", "Entries", "Strings"])
def test_the_kernel_stays_within_a_damaged_japanese_dictionary(block):
    path = files("sudachidict_core") / "resources" / "system.dic"
    blocks, settings = sudachi.blocks_of(path), sudachi.settings_for(path)
    for damaged in (blocks[block][:64], memoryview(Random(0).randbytes(2**12))):
        with pytest.raises(ValueError, match="damaged"):
            Segmenter(blocks | {block: damaged}, settings).split(
                strings(PARAGRAPHS["jpn_Jpan"]), stripped=True
            )


@given(st.lists(st.text("กขาเ่a1 .𠀀", max_size=4), min_size=1), st.text("กขาเ่a1 .𠀀\n"))
def test_any_thai_dictionary_is_read_as_pythainlp_reads_it(words, text):
    words = [*words, "ข"]  # PyThaiNLP ignores an empty dictionary
    file = SimpleNamespace(read_text=lambda _: "\n".join(words))
    expected = word_tokenize(text, Trie(words), engine="newmm-safe")
    found = per_text(ThaiTokenizer(file).words(strings([text])))
    assert found == [[f"{word.strip()} " for word in expected if word.strip()]]


@pytest.mark.parametrize("size", [0, 100, 2**20])
def test_a_damaged_thai_model_is_named(monkeypatch, tmp_path, size):
    model = (files("pythainlp.corpus") / "sentenceseg_crfcut.model").read_bytes()
    (tmp_path / "sentenceseg_crfcut.model").write_bytes(model[:size])
    (tmp_path / "words_th.txt").write_text("ดี\n", "utf-8")
    monkeypatch.setenv("DASKDEDUP_PYTHAINLP_CORPUS", str(tmp_path))
    with pytest.raises(TokenizerError, match=r"crfcut\.model: .*Restore it"):
        tokenizer("tha_Thai").sentences(strings(["ดี"]))


def test_a_variable_names_the_thai_corpus(monkeypatch, tmp_path):
    usual, batch = tokenizer("tha_Thai"), strings(["วันนี้อากาศดี"])
    shutil.copy(files("pythainlp.corpus") / "sentenceseg_crfcut.model", tmp_path)
    (tmp_path / "words_th.txt").write_text("วันนี้อากาศ\nดี\n", "utf-8")
    monkeypatch.setenv("DASKDEDUP_PYTHAINLP_CORPUS", str(tmp_path))
    assert per_text(tokenizer("tha_Thai").words(batch)) == [["วันนี้อากาศ ", "ดี "]]
    assert per_text(tokenizer("tha_Thai").sentences(batch)) == [["วันนี้อากาศดี"]]
    assert per_text(usual.words(batch))[0][0] == "วันนี้ "
