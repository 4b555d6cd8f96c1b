"""The drop-in filter and the preset, beside the installed datatrove."""

import dask.dataframe as dd
import pandas as pd
import pytest
from datatrove.data import Document
from datatrove.pipeline.decont.n_grams import NGramsDecontFilter
from datatrove.pipeline.readers import ParquetReader

import daskdedup as dedup
from daskdedup.errors import DataError
from support.decontamination import hits, write_index
from support.pipelines import TASKS, contents, execute, month, ours, writer

TEXTS = [text for text in month(0) if text]


def items(first, query, label):
    """Pairs of so many words, cut from some of the texts."""
    texts = [text.split() for text in TEXTS[first::9]]
    return [(" ".join(each[:query]), " ".join(each[query:][:label])) for each in texts]


# The last task shares its items with the first, and one is empty.
BENCHMARKS = {
    "a:x": items(0, 15, 30),
    "deep/b": items(1, 20, 1) + items(2, 3, 10) + items(3, 30, 0) + items(4, 0, 12),
    "empty": [],
    "z:y": items(0, 15, 30)[:3],
}
CONFIGS = [
    ours.NGramsDecontConfig(),
    ours.NGramsDecontConfig(
        n_grams=4,
        find_query_ngrams=True,
        norm_config=ours.TextNormConfig(norm_numbers=False, remove_punctuation=False),
        hash_config=ours.HashConfig(precision=32, hash_fc="sha1"),
    ),
]


@pytest.mark.parametrize("config", CONFIGS)
def test_the_filter_writes_and_counts_as_datatrove_does(tmp_path, months, config):
    index = write_index(tmp_path / "index", BENCHMARKS, config)
    for name, kind in ("theirs", NGramsDecontFilter), ("ours", ours.NGramsDecontFilter):
        folder = tmp_path / name
        step = kind(index, config, writer(folder / "removed"))
        execute(folder, 1, TASKS, ParquetReader(str(months[0])), step, writer(folder / "kept"))
    expected = contents(tmp_path / "theirs")
    assert contents(tmp_path / "ours") == expected
    assert all(word in str(expected) for word in ("kept/", "contaminated_tg_z", "deep/b"))


def test_the_filter_judges_a_single_document(tmp_path):
    index = write_index(tmp_path, BENCHMARKS)
    steps = NGramsDecontFilter(index), ours.NGramsDecontFilter(index)
    expected, found = ([step.filter(Document(text, "")) for text in TEXTS] for step in steps)
    assert found == expected
    assert set(found) == {True, (False, "contaminated")}


def test_without_an_index_the_filter_drops_nothing(tmp_path):
    assert not any(hits(ours.NGramsDecontFilter(str(tmp_path)), TEXTS))


def test_the_filter_refuses_an_index_that_is_cut_short(tmp_path):
    (tmp_path / "a.index.hashes").write_bytes(bytes(12))
    with pytest.raises(DataError, match=r"a\.index\.hashes ends within a hash"):
        hits(ours.NGramsDecontFilter(str(tmp_path)), TEXTS)


@pytest.mark.parametrize("options", [{}, {"find_query_ngrams": True}, {"n_grams": 3}])
@pytest.mark.parametrize("columns", [["query", "label"], ["label"]])
def test_the_preset_decides_as_datatrove_does(tmp_path, options, columns):
    # Many items share a label, and each has its own number, which datatrove does not see.
    tasks = BENCHMARKS | {"same": [(f"Item {i}", items(5, 0, 13)[0][1]) for i in range(5)]}
    frames = {k: pd.DataFrame(v, columns=["query", "label"]) for k, v in tasks.items()}
    if "query" not in columns:
        tasks = {task: [(None, label) for _, label in pairs] for task, pairs in tasks.items()}
    config = ours.NGramsDecontConfig(**options)
    expected = hits(NGramsDecontFilter(write_index(tmp_path, tasks, config), config), TEXTS)
    marked = dedup.decontaminate(
        dd.from_pandas(pd.DataFrame({"text": TEXTS}), npartitions=2),
        benchmarks={task: (frame, columns) for task, frame in frames.items()},
        preset="datatrove",
        mark=True,
        **options,
    )
    assert marked["decontaminate_keep"].compute().tolist() == [not each for each in expected]
    assert any(expected)
