"""datatrove's index of n-grams and its filter, as an oracle."""

from pathlib import Path

import numpy as np
from datatrove.data import Document
from datatrove.pipeline.decont.n_grams import NGramsDecontConfig, NGramsDecontIndexer
from datatrove.utils.hashing import create_hash_func
from datatrove.utils.word_tokenizers import load_word_tokenizer


def write_index(folder, tasks, config=None, language="eng"):
    """`tasks` has pairs of a query and a label. The indexer itself would want lighteval."""
    indexer = object.__new__(NGramsDecontIndexer)
    indexer.config = config = config or NGramsDecontConfig()
    indexer.tokenizer = load_word_tokenizer(language)
    indexer.hash_func = create_hash_func(config.hash_config)
    for task, items in tasks.items():
        hashes = {each for query, label in items for each in indexer.compute_hashes(label, query)}
        path = Path(folder, f"{task}.index.hashes")
        path.parent.mkdir(parents=True, exist_ok=True)
        np.array(list(hashes), config.hash_config.np_descr).tofile(path)
    return str(folder)


def hits(step, texts):
    """Run a filter. For each text, the metadata that it got: none if it stayed."""
    documents = [Document(text, str(row)) for row, text in enumerate(texts)]
    kept = {each.id for each in step.run(iter(documents))}
    assert kept == {each.id for each in documents if not each.metadata}
    return [each.metadata for each in documents]
