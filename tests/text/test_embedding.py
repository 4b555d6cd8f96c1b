import os
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from daskdedup import ModelError
from daskdedup.text.embedding.embedder import Embedder, load_embedder
from daskdedup.text.embedding.files import ModelFiles
from daskdedup.text.embedding.numbers import numbers_in, numbers_in_order

QUESTIONS = ["How can I learn Python?", "What is a good way to learn Python?", "Why is ice cold?"]


@pytest.fixture
def embed(model):
    return lambda *texts: load_embedder(model).embed(pa.array(texts, pa.large_string()))


def test_a_paraphrase_is_nearer_than_another_question(embed):
    first, paraphrase, other = vectors = embed(*QUESTIONS).vectors
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert first @ paraphrase > 0.85 and first @ other < 0.2


def test_a_vector_does_not_depend_on_the_batch(embed):
    assert (embed(*QUESTIONS).vectors[1] == embed(QUESTIONS[1]).vectors[0]).all()


def test_the_end_of_a_long_text_counts(embed):
    opening = "Read the following notice with care. " * 80
    ends = "Whales feed on krill in cold seas. " * 80, "The bank has raised its rates. " * 80
    first, second = embed(*(opening + end for end in ends)).vectors
    assert first @ second < 0.8


def test_empty_and_unknown_texts_have_no_vector(embed):
    vectors, unknown = embed(None, "", " ", "วันนี้อากาศดีมากและฉันอยากไปทะเล", "Fine.")
    assert vectors.any(axis=1).tolist() == [False, False, False, False, True]
    assert unknown.tolist() == [False, False, False, True, False]


def test_a_text_that_the_model_can_only_spell_is_unknown(embed):
    texts = "Η Αθήνα είναι η πρωτεύουσα της Ελλάδας.", "Москва стоит на реке.", "Is α + β even?"
    assert embed(*texts).unknown.tolist() == [True, True, False]


def test_a_folder_is_the_same_model_as_its_name(model, tmp_path):
    shutil.copytree(ModelFiles.of(model).folder, tmp_path / "copy")
    assert load_embedder(model) is load_embedder(model)
    assert ModelFiles.of(str(tmp_path / "copy")).digest() == load_embedder(model).digest
    (tmp_path / "copy/tokenizer_config.json").write_text('{"model_max_length": 64}')
    assert ModelFiles.of(str(tmp_path / "copy")).digest() != load_embedder(model).digest


def test_telemetry_is_off_before_its_library_is_imported(model):
    code = f"""
import os, sys
from daskdedup.text.embedding.embedder import load_embedder

SWITCHES = dict(onnxruntime="ORT_DISABLE_TELEMETRY", huggingface_hub="HF_HUB_DISABLE_TELEMETRY")

def stop_unless_off(event, arguments):
    if event == "import" and (name := SWITCHES.get(arguments[0])) and os.getenv(name) != "1":
        os._exit(1)

sys.addaudithook(stop_unless_off)
assert not SWITCHES.keys() & sys.modules.keys()
load_embedder({model!r})
"""
    unset = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    subprocess.run([sys.executable, "-c", code], env=unset, check=True)


def test_telemetry_is_turned_off_in_a_library_that_was_imported_before(model, monkeypatch):
    calls = []
    monkeypatch.setattr("onnxruntime.disable_telemetry_events", lambda: calls.append("off"))
    Embedder(ModelFiles.of(model))
    assert calls == ["off"]


def test_errors_say_what_to_do(tmp_path, monkeypatch):
    with pytest.raises(ModelError, match="hf download nobody/nothing"):
        load_embedder("nobody/nothing")
    for path in "./nothing", "~/nothing", "models/mine/nothing", __file__:
        with pytest.raises(ModelError, match=r"not a folder\. Give the folder"):
            load_embedder(path)
    with pytest.raises(ModelError, match="has no ONNX file"):
        load_embedder(str(tmp_path))
    for name in "model.onnx", "tokenizer.json":
        (tmp_path / name).write_text("damaged")
    with pytest.raises(ModelError, match="cannot be run"):
        load_embedder(str(tmp_path))
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ModelError, match=r"needs onnxruntime.*daskdedup\[semantic\]"):
        load_embedder(str(tmp_path))


def test_numbers_have_one_spelling():
    text = "Pay $1,200.50, or 1200.5 in 10 parts of 3.00, by 1,2 or ７."
    assert numbers_in(text) == {"1200.5", "10", "3", "1", "2", "7"}
    assert numbers_in_order("Two of ١٢٫٥٠, then १० and 2") == ["2", "12.5", "10", "2"]
