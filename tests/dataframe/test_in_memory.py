"""A frame in memory is deduplicated at once, and comes back as it was but for that."""

import json
import pickle

import dask
import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from pandas.testing import assert_frame_equal

import daskdedup as D
import daskdedup.dataframe as dedup
from daskdedup.inputs.sources import TableSource
from support.jobs import corpus, load, save, table_of

TEXTS = ["Menu\nOne", None, "Menu\nTwo", "Menu\nOne", None]
EDITED = ["Menu\nOne", None, "Two", "One", None]
KEPT = [0, 1, 2, 4]
CUT = {"frequency_threshold": 2}

FRAMES = {
    "pandas": lambda table: table.to_pandas(),
    "polars": pl.from_arrow,
    "table": lambda table: table,
    "batch": lambda table: table.to_batches()[0],
    "dataset": datasets.Dataset,
    "dicts": lambda table: table.to_pylist(),
}


def rows_of(frame):
    if isinstance(frame, datasets.Dataset | list):
        return list(frame)
    return (
        pa.table(frame)
        .drop_columns(["__index_level_0__"] * ("__index_level_0__" in pa.table(frame).column_names))
        .to_pylist()
    )


@pytest.mark.parametrize("kind", FRAMES)
def test_each_kind_of_frame_gives_its_own_with_the_result_of_files(tmp_path, kind):
    table = table_of([*corpus()[:150], *[None] * 2**14, *corpus()[150:]])
    assert len(TableSource(table).divisions) > 2, "The copies must lie in several partitions."
    for number, (method, options) in enumerate(
        [(dedup.minhash, {"mark": True}), (dedup.exact, {"keep": "max:id"}), (dedup.lines, CUT)]
    ):
        dedup.write(
            method(dedup.read(save(table, tmp_path / "in")), **options), tmp_path / str(number)
        )
        result = method(frame := FRAMES[kind](table), **options)
        assert type(result) is type(frame)
        assert rows_of(result) == load(tmp_path / str(number)).to_pylist() != rows_of(frame)


def test_a_pandas_frame_keeps_its_index_objects_and_types():
    index = pd.MultiIndex.from_tuples([("a", 1), ("a", 1), (None, 2), ("c", 3), ("b", 4)])
    chats = [[{"role": "user", "content": text}] for text in "ababc"]
    frame = pd.DataFrame(
        {"text": pd.Series(TEXTS, index, object), "m": chats, 7: [3j, {1}, None, b"x", 2**70]},
        index,
    )
    before = frame.copy()
    assert_frame_equal(dedup.exact(frame), frame.iloc[KEPT])
    assert dedup.exact(frame, column="m")["m"].iloc[2] is chats[4]
    assert_frame_equal(
        dedup.lines(frame, **CUT), frame.assign(text=pd.Series(EDITED, index, object))
    )
    assert_frame_equal(frame, before)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_polars_frame_keeps_its_nulls_and_types(dtype):
    frame = pl.DataFrame({"text": pl.Series(TEXTS, dtype=dtype), "big": [2**63 - 1, None, 0, 1, 2]})
    assert dedup.exact(frame).equals(frame[KEPT])
    edited = dedup.lines(frame, **CUT)
    assert (edited.schema, edited["text"].to_list()) == (frame.schema, EDITED)


def test_a_dataset_keeps_its_features_and_its_order():
    features = datasets.Features(
        text=datasets.Value("large_string"), label=datasets.ClassLabel(names=["no", "yes"])
    )
    dataset = datasets.Dataset.from_dict(
        {"text": TEXTS[::-1], "label": [0, 1, 0, 1, 1]}, features
    ).select([4, 3, 2, 1, 0])
    assert list(dedup.exact(dataset)) == [dataset[row] for row in KEPT]
    edited = dedup.lines(dataset, **CUT)
    assert (list(edited.features.items()), edited["text"][:]) == (list(features.items()), EDITED)


def test_a_list_of_strings_gives_a_list(client):
    assert dedup.exact(TEXTS) == [TEXTS[row] for row in KEPT]
    assert dedup.lines(tuple(TEXTS), **CUT) == tuple(EDITED)
    assert dedup.exact(TEXTS, against=["Menu\nOne"]) == [None, "Menu\nTwo", None]
    assert dedup.minhash([]) == []
    with dask.config.set(scheduler=client):
        assert dedup.exact(["a", "a"]) == ["a"]
    with pytest.raises(D.OptionError, match="cannot hold marks"):
        dedup.exact(TEXTS, mark=True)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pl.LazyFrame({"text": ["a"]}), r"collect\(\)"),
        ("corpus/", r"read\(\)"),
        ([1, "a"], "one type"),
        (pd.DataFrame({"body": ["a"]}), "no column 'text'.*'body'"),
    ],
    ids=["lazy", "path", "mixed", "column"],
)
def test_anything_else_is_refused_with_advice(frame, message):
    with pytest.raises(D.DedupError, match=message) as error:
        dedup.exact(frame)
    assert "from_pandas" not in str(error.value)


@pytest.mark.parametrize("dtype", [object, str, np.dtypes.StringDType()], ids=str)
def test_the_in_memory_functions_take_numpy_arrays(dtype):
    texts = np.array(["Menu\nA", "Menu\nB", "Menu\nA"], dtype)
    assert texts[D.exact_dedup(texts)].tolist() == ["Menu\nA", "Menu\nB"]
    text = D.line_dedup(texts, **CUT).text
    assert (text.dtype.kind, text.tolist()) == (texts.dtype.kind, ["A", "B", "A"])


def test_the_in_memory_functions_take_a_column_of_a_dataset():
    column = datasets.Dataset.from_dict({"text": TEXTS})["text"]
    assert D.exact_dedup(column) == [True, True, True, False, True]
    assert D.line_dedup(column, **CUT).text == ["One", None, "Two", "One", None]


def test_a_summary_is_a_dict_that_shows_as_a_table(tmp_path):
    job = dedup.Job(
        pl.DataFrame({"text": [f"<b>$x$\x1b\nA{i}" for i in range(9)]}),
        ["lines"],
        output=tmp_path / "out",
    )
    summary = job.run()
    assert json.loads(json.dumps(summary)) == summary == pickle.loads(pickle.dumps(summary))
    assert "8  lines removed" in repr(summary) and "\x1b" not in repr(summary)
    page = InteractiveShell.instance().display_formatter.format(summary)[0]["text/html"]
    assert "<td>8</td>" in page and "&lt;b&gt;$x$" in page
    assert (repr(job), len(load(tmp_path / "out"))) == ("<Job: lines>", 9)


def test_reprs_are_short():
    index = D.MinHashDedup()
    index.add(["a"] * 1000)
    assert repr(index) == "<MinHashDedup of 1,000 documents>"
    assert len(repr(D.line_dedup(["a line " * 100] * 1000, frequency_threshold=1000))) < 600


def test_progress_true_draws_bars_in_a_terminal_and_in_a_notebook(monkeypatch, capsys):
    dedup.write(dedup.exact(TEXTS), progress=True)
    dedup.exact(TEXTS, progress=True)
    assert "exact: sign" in capsys.readouterr().err
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    InteractiveShell.instance()
    with capture_output() as captured:
        dedup.exact(TEXTS, progress=True)
    assert "100%" in captured.outputs[-1].data["text/html"]
