"""Language labels in whole jobs."""

import json
import re
from pathlib import Path

import pytest

import daskdedup
from support.jobs import save, table_of
from support.paragraphs import PARAGRAPHS

LABELS = ["zh", "zho_Hans", "ar", "hi", "pt-BR", "__label__de", "DE", "ko", "ko", "klingon", None]
MIXED = "mixed --language-column language --summary summary.json"


@pytest.fixture(autouse=True)
def mixed(tmp_path):
    texts = [f"Text {'x' * i} has more than five words." for i in range(len(LABELS))]
    save(table_of([*texts, None], language=[*LABELS, "de"]), tmp_path / "mixed", 3)


def step():
    return json.loads(Path("summary.json").read_text())["steps"][0]


@pytest.mark.parametrize("method", ["minhash", "sentences"])
def test_the_summary_counts_tokenizers_and_the_terminal_names_fallbacks(run, small_tasks, method):
    status, printed = run(f"{method} {MIXED} --language en-GB")
    assert status == 0
    assert step()["tokenizers"] == {
        "IndicNLPTokenizer hi": 1,
        "SpaCyTokenizer ar": 1,
        "SpaCyTokenizer de": 2,
        "SpaCyTokenizer en": 4,
        "SpaCyTokenizer pt": 1,
        "SpaCyTokenizer zh": 2,
    }
    assert (step()["fallbacks"], step()["fallback_labels"]) == (4, {"": 1, "klingon": 1, "ko": 2})
    assert "--python-tokenizer" not in json.dumps(step() | {"notes": []}), (
        "Advice belongs in the notes."
    )
    assert re.search(
        r"Note: 4 documents .* fell back to the language en: 'ko' \(2\), null \(1\), "
        r"'klingon' \(1\)\. .*--python-tokenizer",
        printed,
    )


def test_only_the_first_labels_that_fall_back_are_named(run, small_tasks):
    labels = [f"unknown{i:03}" for i in range(330)]  # each file alone has more than are named
    save(table_of(labels, language=labels[::-1]), "mixed", 3)
    assert "and others" in run(f"minhash {MIXED} --language en")[1]
    assert (step()["fallbacks"], step()["fallback_labels"]) == (330, dict.fromkeys(labels[:100], 1))


@pytest.mark.parametrize("method", ["minhash", "sentences"])
def test_the_preset_refuses_ambiguous_labels_with_advice_that_works(run, tmp_path, method):
    save(table_of(PARAGRAPHS["arb_Arab"][:2], language=["ar", "pt-BR"]), tmp_path / "two")
    line = f"{method} two --language-column language --preset datatrove --summary summary.json"
    status, printed = run(line)
    assert status == 1
    status, printed = run(f"{line} {re.search(r'(--ambiguous-codes [a-z]+)', printed)[1]}")
    assert (status, "fell back" in printed) == (0, False)
    assert step()["tokenizers"] == {"SpaCyTokenizer ar": 1, "SpaCyTokenizer pt": 1}
    assert "ambiguous" in run(f"{method} in --dry-run --preset datatrove --language ar")[1]


def test_the_functions_in_memory_refuse_only_ambiguous_labels():
    for function in (daskdedup.minhash_dedup, daskdedup.sentence_dedup):
        with pytest.raises(ValueError, match="'arb_Arab'") as caught:
            function(["a"], language="ar")
        assert "ambiguous_codes" not in str(caught.value)
        assert function(["a"], language="pt-BR") == function(["a"], language="por")


def test_an_index_holds_for_one_reading_of_ambiguous_labels(run):
    line = "minhash mixed --language-column language --language en"
    assert run(f"{line} --save-index index --ambiguous-codes refuse")[0] == 0
    line += " -q --dry-run --index index --expect-overlap"
    assert run(line) == (0, "")
    assert "made with ambiguous_codes='refuse'" in run(f"{line} --ambiguous-codes usual")[1]


def test_the_list_of_languages_finds_a_label(run):
    assert run("languages zh-TW")[1].startswith("cmn_Hani")
    assert re.search(r"^zh +SpaCy zh +means cmn_Hani", run("languages zh")[1], re.MULTILINE)
