"""Whole runs in other languages than English."""

import pytest

import daskdedup
from support import reference
from support.paragraphs import PARAGRAPHS

GERMAN = (
    "Der kleine Bahnhof am Rand des Waldes wurde vor über hundert Jahren gebaut. Früher hielten "
    "dort täglich zwölf Züge, die Holz, Milch und Reisende ins Tal brachten. Heute steht das "
    "Gebäude leer, doch ein Verein möchte es mit Spenden in ein Museum verwandeln. Im Sommer "
    "sollen die ersten Räume öffnen, und schon jetzt fragen viele Schulen nach Führungen."
)


@pytest.mark.parametrize("code", PARAGRAPHS)
def test_only_the_copy_among_distinct_paragraphs_is_removed(code):
    texts = [*PARAGRAPHS[code], PARAGRAPHS[code][3]]
    assert daskdedup.minhash_dedup(texts, language=code) == 10 * [True] + [False]
    assert daskdedup.minhash_signatures(texts, language=code) == reference.signatures(texts, code)


def test_a_german_text_with_an_added_sentence_is_a_near_duplicate():
    texts = [GERMAN, f"{GERMAN} Fortsetzung folgt bald.", "Ein Bericht über etwas völlig anderes."]
    keep = daskdedup.minhash_dedup(texts, hash_fc="sha1", language="deu_Latn")
    assert keep == [True, False, True]
    assert keep == reference.minhash(texts, hash_fc="sha1", language="deu_Latn")[0]


@pytest.mark.parametrize("code", ["cmn_Hani", "jpn_Jpan"])
def test_repeated_sentences_are_cut(code):
    first, second, *footer = PARAGRAPHS[code][:4]
    texts = ["".join([first, *footer]), "".join([second, *footer])]
    result = daskdedup.sentence_dedup(texts, language=code, min_doc_words=5, min_num_sentences=1)
    assert list(result.text) == [texts[0], second]


def test_a_tokenizer_object_decides_the_words():
    class Characters:
        def word_tokenize(self, text):
            return list(text)

    texts = ["abcdefghij", "abcdefghij", "klmnopqrst"]
    assert daskdedup.minhash_dedup(texts) == [True, True, True]
    with pytest.warns(daskdedup.FallbackWarning) as caught:
        assert daskdedup.minhash_dedup(texts, language=Characters()) == [True, False, True]
    assert len(caught) == 1
