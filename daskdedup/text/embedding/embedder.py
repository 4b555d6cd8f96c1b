"""Runs a model on texts of any length."""

import os
import threading
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.errors import ModelError
from daskdedup.text.embedding.files import POOLING_CONFIG, TOKENIZER, TOKENIZER_CONFIG, ModelFiles
from daskdedup.versions import version

# Sentence models are trained on no more tokens than this, and longer chunks cost more per token.
CHUNK_TOKENS = 256
MOST_UNKNOWN = 0.1  # of a text's characters, in tokens that the vocabulary lacks
ALPHABETS = "\u0370", "\u1fff"  # the first and the last code point of the alphabets after Latin

Spans = list[tuple[int, int]]  # where each token starts and stops in its text

_loading = threading.Lock()


class Embeddings(NamedTuple):
    """What a model makes of some texts."""

    vectors: NDArray[np.float32]  # of length 1, or all zeros for an empty or an unknown text
    unknown: NDArray[np.bool_]  # the tokenizer does not know the text, so it was not embedded


def load_embedder(model: str) -> "Embedder":
    """The embedder for a folder, or for a name on the Hub. A process loads each model once."""
    with _loading:
        return _load(model)


@cache
def _load(model: str) -> "Embedder":
    packages = "huggingface_hub", "onnxruntime", "tokenizers"
    if missing := [name for name in packages if not find_spec(name)]:
        raise ModelError(
            f"Embedding texts needs {' and '.join(missing)}. Run: pip install 'daskdedup[semantic]'"
        )
    # Both libraries report on their use by default, and read these variables as they are imported.
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    files = ModelFiles.of(model)
    try:
        return Embedder(files)
    except Exception as error:  # neither library has a base class for its errors
        raise ModelError(
            f"The model {model!r} cannot be run: {error} It must be a text encoder in ONNX. "
            f"If its files in {files.folder} are damaged, fetch them again."
        ) from error


class Embedder:
    """A loaded model. Threads may share it, and each call uses one core."""

    def __init__(self, files: ModelFiles) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()  # in case the user's program has imported it before
        self.digest = files.digest()
        self._tokenizer = Tokenizer.from_file(str(files.folder / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a text is just text
        probe = self._tokenizer.encode("a")
        start = probe.special_tokens_mask.index(0)
        stop = start + probe.special_tokens_mask.count(0)
        self._opening, self._closing = probe.ids[:start], probe.ids[stop:]  # such as [CLS], [SEP]

        config = files.config(TOKENIZER_CONFIG)
        longest = min(config.get("model_max_length", CHUNK_TOKENS), CHUNK_TOKENS)
        self._chunk_tokens = int(longest) - len(self._opening) - len(self._closing)
        self._unknown_ids = {self._tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
        self._pools_first_token = files.config(POOLING_CONFIG).get("pooling_mode_cls_token", False)

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3  # errors only
        self._session = onnxruntime.InferenceSession(
            files.folder / files.network, options, ["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self.dimensions = len(self._run(probe.ids[start:stop]))

    def fingerprint(self) -> dict[str, str]:
        """What decides the vectors: the model's digest and the versions of the libraries."""
        libraries = {name: version(name) for name in ("onnxruntime", "tokenizers")}
        return {"model": self.digest} | libraries

    def embed(self, texts: pa.Array) -> Embeddings:
        """Embed each text whole, as the mean of its chunks. A null counts as an empty text.

        A text's vector does not depend on the other texts.
        """
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        unknown = np.zeros(len(texts), np.bool_)
        for row, scalar in enumerate(texts):
            text = scalar.as_py() or ""
            tokens = self._tokenizer.encode(text, add_special_tokens=False)
            ids, spans = tokens.ids, tokens.offsets
            lacking = sum(map(len, self._unknown_pieces(text, ids, spans)))
            unknown[row] = lacking > MOST_UNKNOWN * len(text) or _is_spelled_out(text, spans)
            if ids and not unknown[row]:
                size = self._chunk_tokens
                chunks = (ids[start : start + size] for start in range(0, len(ids), size))
                total = np.sum([len(chunk) * self._run(chunk) for chunk in chunks], axis=0)
                vectors[row] = total / np.linalg.norm(total)
        return Embeddings(vectors, unknown)

    def unknown_words(self, text: str) -> set[str]:
        """The pieces of `text` that the vocabulary lacks. To the model they are all the same."""
        tokens = self._tokenizer.encode(text, add_special_tokens=False)
        return set(self._unknown_pieces(text, tokens.ids, tokens.offsets))

    def _unknown_pieces(self, text: str, ids: list[int], spans: Spans) -> list[str]:
        tokens = zip(ids, spans, strict=True)
        return [text[start:stop] for id, (start, stop) in tokens if id in self._unknown_ids]

    def _run(self, chunk: list[int]) -> NDArray[np.float32]:
        """The vector of one chunk of tokens.

        Chunks are not batched, because a quantized model scales a whole batch by its extremes.
        """
        ids = np.array([self._opening + chunk + self._closing], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size).reshape(ids.shape),
        }
        [[output]] = self._session.run(
            [self._output], {name: inputs[name] for name in self._inputs}
        )
        if output.ndim == 2:  # a vector for each token
            output = output[0] if self._pools_first_token else output.mean(axis=0)
        return np.asarray(output, np.float32)


def _is_spelled_out(text: str, spans: Spans) -> bool:
    """Whether most tokens are single letters of another alphabet, or pieces of one character.

    A model that has a script's letters but not its words gives all such texts nearly one vector.
    """
    if text.isascii():
        return False
    letters = sum(b - a == 1 and ALPHABETS[0] <= text[a] <= ALPHABETS[1] for a, b in spans)
    return letters + len(spans) - len(set(spans)) > len(spans) / 2
