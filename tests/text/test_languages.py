import pickle
import runpy
import subprocess
import sys
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest
from datatrove.utils.word_tokenizers import load_tokenizer_assignments

from daskdedup.errors import DedupError, FallbackWarning
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.text.languages.labels import code_of
from daskdedup.text.languages.python import PythonTokenizer
from daskdedup.text.languages.table import ambiguity, languages, needs
from daskdedup.text.scripts import unspaced_language
from support.paragraphs import PARAGRAPHS
from support.spacy_rules import per_text, strings
from support.texts import docstrings

ROOT = Path(__file__).parents[2]


class Commas:
    def word_tokenize(self, text):
        return text.split(",")


class Clauses(Commas):
    def sent_tokenize(self, text):
        return text.split(";")

    def span_tokenize(self, text):
        return [(0, text.index(";")), (text.index(";") + 1, len(text))]


def refusal(kind, *arguments, **keywords):
    with pytest.raises(kind) as caught:
        TokenizerChoice(*arguments, **keywords)
    assert isinstance(caught.value, DedupError)
    return str(caught.value)


def test_the_table_agrees_with_datatroves():
    expected = {code: factory.args for code, factory in load_tokenizer_assignments().items()}
    assert {code: language[:2] for code, language in languages().items()} == expected
    assert list(languages()) == sorted(expected)
    assert sum(language.native for language in languages().values()) == 4049


def test_the_table_is_what_its_script_derives():
    derive = runpy.run_path(ROOT / "scripts" / "derive_languages.py")["derive"]
    assert (files("daskdedup.text.languages") / "languages.toml").read_text(
        "utf-8"
    ) == derive() + "\n"


def test_every_extra_that_a_language_names_exists():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = {f"'daskdedup[{name}]'" for name in project["optional-dependencies"]}
    named = {word for language in languages().values() for word in needs(language).install.split()}
    assert {word for word in named if "daskdedup" in word} < extras


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("German", "'deu_Latn'"),
        ("ja-Latn", "'ja'"),
        ("hin_Latin", "'hin_Deva'"),
        ("deu_Latin", "'deu'"),
        ("fraLatn", "'fra_Latn'"),
        ("", "daskdedup languages"),
    ],
)
def test_an_unknown_code_gets_a_suggestion(code, hint):
    assert hint in refusal(ValueError, code)


@pytest.mark.parametrize(
    ("tokenizer", "labels"),
    [
        ("SpaCyTokenizer zh", "zh ZH zh-CN zh_TW zh-Hant zh-Hans-CN zho_Hans yue_Hant zh-yue"),
        ("SpaCyTokenizer ar", "ar ar-EG __label__ar __label__arb_Arab"),
        ("IndicNLPTokenizer hi", "hi hi-IN hin HIN_DEVA"),
        ("SpaCyTokenizer pt", "pt-BR pt_br PT"),
        ("SpaCyTokenizer de", "__label__de __LABEL__DE de-CH-1996 de-Latn-AT"),
        ("SpaCyTokenizer es", "es-419"),
        ("SpaCyTokenizer tl", "tl tgl_Latn fil"),
        ("SpaCyTokenizer fa", "pes_Arab fa-IR"),
        ("SpaCyTokenizer he", "iw he"),
        ("SpaCyTokenizer xx", "zh-Latn"),
    ],
)
def test_labels_are_read_as_identifiers_write_them(tokenizer, labels):
    for label in labels.split():
        assert TokenizerChoice(label).tokenizer_name() == tokenizer
        assert TokenizerChoice(mixed=True).tokenizer_name(label) == tokenizer


def test_any_case_of_a_code_means_the_same():
    for code in languages().keys() - {"nrm_narom", "nrm_narom_Latn"}:  # which are no tags
        assert code_of(f"__label__{code.swapcase()}") == code_of(code)


def test_an_ambiguous_code_is_refused_with_both_readings():
    message = refusal(ValueError, "zh-CN", ambiguous_codes="refuse")
    assert "'cmn_Hani'" in message
    assert "'zh_Latn'" in message


def test_both_readings_of_an_ambiguous_code_are_clear_and_differ():
    known = languages()
    ambiguous = {code: codes for code in known if (codes := ambiguity(code))}
    assert len(ambiguous) == 64
    for code, (meant, taken) in ambiguous.items():
        assert known[taken] == known[code] != known[meant]
        assert not {meant, taken} & ambiguous.keys()


def test_an_ambiguous_code_can_follow_datatrove():
    accepted = TokenizerChoice("zh", ambiguous_codes="datatrove")
    assert accepted.tokenizer() is TokenizerChoice("zh_Latn").tokenizer()
    assert "'cmn_Hani'" in refusal(ValueError, "zh-CN", ambiguous_codes="datatrove")


@pytest.mark.parametrize("language", [3, b"eng", ["eng"], Commas])
def test_a_language_of_another_type_is_refused(language):
    assert "word_tokenize" in refusal(TypeError, language)


def test_a_slow_tokenizer_must_be_asked_for():
    message = refusal(NotImplementedError, "kor_Hang")
    assert "python_tokenizer=True" in message
    assert "kiwipiepy" in message


@pytest.mark.parametrize(
    ("code", "module", "extra"),
    [
        ("cmn_Hani", "jieba", "chinese"),
        ("jpn_Jpan", "sudachidict_core", "japanese"),
        ("tha_Thai", "pycrfsuite", "thai"),
        ("vie_Latn", "pyvi", "vietnamese"),
        ("kor_Hang", "datatrove", "datatrove"),
    ],
)
def test_a_missing_package_names_its_extra(monkeypatch, code, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"daskdedup[{extra}]" in refusal(NotImplementedError, code, extra == "datatrove")


@pytest.mark.parametrize("code", ["deu", "tam_Taml"])
def test_datatroves_own_tokenizer_warns_once_and_agrees(code):
    with pytest.warns(FallbackWarning) as caught:
        choice = pickle.loads(pickle.dumps(TokenizerChoice(code, python_tokenizer=True)))
    assert len(caught) == 1
    theirs, ours = choice.tokenizer(), TokenizerChoice(code).tokenizer()
    assert isinstance(theirs, PythonTokenizer)
    batch = strings(["", "Grüße, a.b.c hier. Und dort.", *docstrings(20)])
    for step in ("words", "sentences", "spans"):
        assert per_text(getattr(theirs, step)(batch)) == per_text(getattr(ours, step)(batch))


@pytest.mark.filterwarnings("ignore::daskdedup.errors.FallbackWarning")
def test_an_object_splits_what_it_can():
    batch = strings(["é,b;c"])
    words, clauses = (pickle.loads(pickle.dumps(TokenizerChoice(x))) for x in (Commas(), Clauses()))
    assert per_text(words.tokenizer().words(batch)) == [["é ", "b;c "]]
    assert per_text(clauses.tokenizer().sentences(batch)) == [["é,b", "c"]]
    assert per_text(clauses.tokenizer().spans(batch)) == [[4, 6]]
    assert words.holds_gil()
    with pytest.raises(TypeError, match="Commas cannot split sentences"):
        words.require_sentences()


def test_one_error_names_every_unusable_label():
    with pytest.raises(ValueError, match=r"null, 'klingon', 'kor_Hang', 'zh'\. .*language="):
        TokenizerChoice(ambiguous_codes="refuse").validate_labels(
            ["deu", "zh", None, "klingon", "kor_Hang", "zh"]
        )
    with pytest.raises(ValueError, match="null"):
        TokenizerChoice().tokenizer("")


def test_unusable_labels_take_the_language_that_was_given():
    choice = TokenizerChoice("deu", ambiguous_codes="refuse")
    choice.validate_labels(["zh", None, "klingon"])
    assert {choice.tokenizer(label) for label in ("", "zh", "kor_Hang")} == {choice.tokenizer()}
    assert choice.tokenizer("eng_Latn") is TokenizerChoice().tokenizer()


@pytest.mark.filterwarnings("error")
def test_labels_keep_our_tokenizers_when_python_ones_are_allowed():
    choice = TokenizerChoice(python_tokenizer=True)
    choice.validate_labels(["deu"])
    assert not choice.holds_gil(["deu", "cmn_Hani", "hin_Deva", "ja", "th", "vi"])
    with pytest.warns(FallbackWarning):
        assert TokenizerChoice("deu", python_tokenizer=True).holds_gil(["en", "klingon"])


def test_a_fingerprint_covers_the_packages_in_use_without_importing_them():
    program = """if True:
        import sys
        from daskdedup.text.languages.choice import TokenizerChoice
        assert set(TokenizerChoice().fingerprint()) == {"regex", "spacy", "unicode"}
        assert "jieba" in TokenizerChoice("cmn_Hani").fingerprint()
        assert {"jieba", "pyvi", "sudachipy"} < set(TokenizerChoice(mixed=True).fingerprint())
        assert not {"spacy", "jieba", "pyvi", "sudachipy", "datatrove"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("code", ["cmn_Hani", "jpn_Jpan", "tha_Thai"])
def test_a_script_without_spaces_is_noticed(code):
    sample = [f"Home | Login {text}" for text in PARAGRAPHS[code]]
    assert unspaced_language([*sample, *docstrings(9), None, "", "123"]) == code
    assert unspaced_language([*sample, *docstrings(11)]) is None


def test_scripts_with_spaces_are_left_alone():
    assert unspaced_language(PARAGRAPHS["arb_Arab"]) is None
    assert unspaced_language(["한국어는 띄어쓰기를 한다", "Beijing (北京) is a large city"]) is None
    assert unspaced_language([]) is None
