"""Finds the files of a model, in a folder or on the Hugging Face Hub."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from daskdedup.errors import ModelError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

# Where exporters put the network, in the order of preference. Quantized ones are much faster.
NETWORKS = "onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx"
TOKENIZER = "tokenizer.json"
TOKENIZER_CONFIG, POOLING_CONFIG = "tokenizer_config.json", "1_Pooling/config.json"  # optional


@dataclass(frozen=True)
class ModelFiles:
    """A local folder with a tokenizer and an ONNX network."""

    folder: Path
    network: str

    @classmethod
    def of(cls, model: str) -> Self:
        """Find the files of `model`. If it is not a folder, it is downloaded to the Hub's cache."""
        folder = Path(model).expanduser()
        if not folder.is_dir():
            if folder.exists() or model.startswith((".", "/", "~")) or model.count("/") > 1:
                raise ModelError(
                    f"The model {model!r} is not a folder. Give the folder that holds its "
                    f"{TOKENIZER}, or a name on the Hugging Face Hub, such as {DEFAULT_MODEL}."
                )
            folder = _download(model)
        network = next((name for name in NETWORKS if (folder / name).is_file()), None)
        if network is None or not (folder / TOKENIZER).is_file():
            raise ModelError(
                f"The model {model!r} has no {TOKENIZER if network else 'ONNX file'}. It needs "
                f"{TOKENIZER}, and one of {', '.join(NETWORKS)}. Choose a model that has them, "
                f"such as {DEFAULT_MODEL}, or export yours with `optimum-cli export onnx`."
            )
        return cls(folder, network)

    def config(self, name: str) -> dict[str, Any]:
        """The settings in an optional JSON file."""
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def digest(self) -> str:
        """A SHA-256 of all the files that decide the vectors."""
        digest = hashlib.sha256()
        for name in _needed_with(self.network):
            if (self.folder / name).is_file():
                with open(self.folder / name, "rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def _needed_with(network: str) -> list[str]:
    """All the files that are read. A large network has its weights in a second file."""
    return [network, f"{network}_data", TOKENIZER, TOKENIZER_CONFIG, POOLING_CONFIG]


def _download(model: str) -> Path:
    """Fetch the first of `NETWORKS` that the repository has. Offline, the cache is used."""
    from huggingface_hub import snapshot_download, utils

    class NoProgress(utils.tqdm):  # type: ignore[misc]
        """The client would show a bar in every process, even for files that it has."""

        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            super().__init__(*arguments, **keywords | {"disable": True})

    for network in NETWORKS:
        try:
            names = _needed_with(network)
            folder = Path(snapshot_download(model, allow_patterns=names, tqdm_class=NoProgress))
        except Exception as error:  # the client's errors have no common base
            raise ModelError(
                f"The model {model!r} is not a folder, and cannot be fetched from the Hugging Face "
                f"Hub ({type(error).__name__}). Check its name. On a machine that cannot reach the "
                f"Hub, run `hf download {model} --local-dir FOLDER` elsewhere, copy that folder, "
                "and give it as the model."
            ) from error
        if (folder / network).is_file():
            break
    return folder
