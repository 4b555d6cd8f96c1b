import csv
import gzip
import io

import datasets
import duckdb
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError, OptionError
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.read.reading import open_corpus
from support.files import put, table_of

HEAD, KEPT, COPY = "id,text\n", '007,"é, ""b""\nc"\n1.10,NA\n', "3,NA\n"
CLEAN = HEAD + KEPT + COPY
ROWS = [
    {"id": "007", "text": 'é, "b"\nc'},
    {"id": "1.10", "text": "NA"},
    {"id": "3", "text": "NA"},
]


def rows_of(path, **options):
    return dedup.read(path, **options).compute().to_dict("records")


def job(source, output, steps="exact", **options):
    dedup.Job(source, steps, output=output, **options).run()
    return (output / source.name).read_bytes()


def written(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


CELLS = [["id", "text"], *(list(row.values()) for row in ROWS)]
SAVED = {
    "plain": (CLEAN, {}),
    "byte-order mark and CRLF": ("\ufeff" + written(CELLS), {}),
    "all quoted": ("\ufeff" + written(CELLS, quoting=csv.QUOTE_ALL), {}),
    "semicolons": (written(CELLS, delimiter=";"), {"separator": ";"}),
    "empty rows": (f"\n,\n{HEAD}\n{KEPT},\n \n{COPY},\n", {}),
    "blank columns": (written([*row, "", ""] for row in CELLS), {}),
    "no final line break": (CLEAN.rstrip(), {}),
    "title": ('Export,\n"of May\n' + CLEAN, {"header_line": 3}),
    "cp1252": (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "Unicode text": (
        written(CELLS, delimiter="\t").encode("utf-16"),
        {"encoding": "utf-16", "separator": "tab"},
    ),
}


@pytest.mark.parametrize("case", SAVED)
def test_files_as_spreadsheets_save_them_give_the_clean_result(tmp_path, case):
    content, options = SAVED[case]
    source = put(tmp_path / "a.csv", content)
    assert rows_of(source, **options) == ROWS
    output = job(source, tmp_path / "out", **options)
    assert rows_of(tmp_path / "out", **options) == ROWS[:2]
    if case != "empty rows":
        assert source.read_bytes().startswith(output)


@pytest.mark.parametrize(
    ("content", "cause", "cure"),
    [
        ("id:text\n1:a,b\n", "line 2 has a value in a column without", "--separator :"),
        ("export\nid,text\n1,a\n", "line 2 has a value in a column without", "--header-line 2"),
        ('id,text\n1,"Hi" she said\n', "line 2: a quotation mark", "--no-quotes"),
        ('id,text\n1,"open\n2,b\n', "line 2: a quotation mark", "--no-quotes"),
        (CLEAN.encode("cp1252"), "not in the encoding utf-8", "--encoding cp1252"),
        (CLEAN.encode("utf-16-le"), "not in the encoding utf-8", "--encoding utf-16-le"),
    ],
)
def test_an_ambiguous_file_is_refused_with_advice_that_works(run, tmp_path, content, cause, cure):
    put(tmp_path / "a.csv", content)
    status, printed = run("exact a.csv -o out")
    printed = " ".join(printed.split())
    assert status and "a.csv" in printed and cause in printed and cure.split()[0] in printed
    assert run(f"exact a.csv -o out {cure}")[0] == 0


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (CLEAN * 20 + "cut off\n", "line 101 has only 1 of 2 cells"),
        ("text,text\na,b\n", "two columns named 'text'"),
    ],
)
def test_a_broken_file_is_refused(tmp_path, content, error):
    with pytest.raises(DataError, match=error):
        job(put(tmp_path / "a.csv", content), tmp_path / "out")


def test_a_missing_column_is_named_beside_those_of_the_file(tmp_path):
    with pytest.raises(DataError, match=r"one of: 'id', 'body'\.$"):
        job(put(tmp_path / "a.csv", "id,body\n1,a\n"), tmp_path / "out")


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.tsv.gz", "\t")])
def test_the_usual_tools_read_back_what_pandas_wrote(tmp_path, name, separator):
    frame = pd.DataFrame({"n": [1.5, None, 3], "text": ["a\tb,\nc", "x" * 200_000, "a\tb,\nc"]})
    frame.to_csv(tmp_path / name, sep=separator)
    job(tmp_path / name, tmp_path / "out")
    file, texts = str(tmp_path / "out" / name), list(frame.text[:2])
    pd.testing.assert_frame_equal(pd.read_csv(file, sep=separator, index_col=0), frame[:2])
    assert pl.read_csv(file, separator=separator)["text"].to_list() == texts
    assert duckdb.read_csv(file, sep=separator, header=True).pl()["text"].to_list() == texts
    assert datasets.Dataset.from_csv(file, sep=separator, cache_dir=str(tmp_path))["text"] == texts


@given(st.lists(st.lists(st.text('a,"\r\n é', max_size=4), min_size=2, max_size=2), max_size=5))
def test_any_cells_are_read_as_they_were_written(tmp_path_factory, rows):
    source = put(tmp_path_factory.mktemp("in") / "a.csv", written([["a", "b"], *rows]))
    expected = [{"a": a or None, "b": b or None} for a, b in rows if a or b]
    assert table_of(open_corpus(source, options=TextOptions(quotes=True))).to_pylist() == expected
    try:
        assert table_of(open_corpus(source)).to_pylist() == expected
    except DataError:  # which is right only if the file is a valid table without quoting too
        assert len(table_of(open_corpus(source, options=TextOptions(quotes=False)))) > len(expected)


@pytest.mark.parametrize(
    "scores",
    [
        ("9", " 10", "NA"),
        ("-1", "1e-3", ""),
        ("2024-01-31", "2024-01-31 08:00", "2024-01-31T09:00+02:00"),
    ],
)
def test_keep_compares_cells_as_numbers_or_dates(tmp_path, scores):
    source = put(
        tmp_path / "a.csv", written([["text", "score"], *(["a", each] for each in scores)])
    )
    output = job(source, tmp_path / "out", {"method": "exact", "keep": "max:score"})
    assert output.decode().splitlines()[1:] == [f"a,{scores[1]}"]


@pytest.mark.parametrize("score", ["1,5", "01/02/2024"])
def test_keep_refuses_a_cell_that_it_would_have_to_guess_at(tmp_path, score):
    source = put(tmp_path / "a.csv", written([["text", "score"], ["a", score]]))
    with pytest.raises(
        DataError, match=rf"a\.csv: keep's column 'score' must hold numbers.*{score}"
    ):
        job(source, tmp_path / "out", {"method": "exact", "keep": "max:score"})


def test_no_added_cell_is_a_formula_and_the_users_own_stay(tmp_path):
    source = put(tmp_path / "a.csv", "id,text\n=1+1,-a\n@2,-a\n")
    job(source, tmp_path / "out", removed=tmp_path / "gone", explain=True, id_column="id")
    assert (tmp_path / "gone/a.csv").read_text().splitlines() == [
        "id,text,dedup_step,dedup_match,dedup_similarity",
        "@2,-a,exact,'=1+1,1",
    ]


@pytest.mark.parametrize("select", [(), ["text"]])
def test_a_cut_makes_no_formula(tmp_path, select):
    menu = "Home and about and contact us\n"
    rows = [["id", "text"], [1, menu + "First."], [2, menu + "=1+1"], [3, "=own\n" + menu + "End."]]
    source = put(tmp_path / "a.csv", written(rows))
    step = {"method": "lines", "preset": "data-juicer", "frequency_threshold": 2}
    job(source, tmp_path / "out", step, select=select)
    assert [row["text"] for row in rows_of(tmp_path / "out")][1:] == ["'=1+1", "=own\nEnd."]
    frame = dedup.lines(dedup.read(source), preset="data-juicer", frequency_threshold=2)
    dedup.write(frame[["text"]], tmp_path / "frame")
    assert rows_of(tmp_path / "frame") == rows_of(tmp_path / "out", columns=["text"])


def test_columns_are_renamed_chosen_and_marked(tmp_path):
    source = put(tmp_path / "a.csv.gz", gzip.compress(b'id,body,,\n"1",a,,\n2,a\n'))
    options = {"rename": {"body": "text"}}
    lines = gzip.decompress(job(source, tmp_path / "all", mark=True, **options)).splitlines()
    assert [line.split(b",")[:5] for line in lines] == [
        [b"id", b"text", b"", b"", b"exact_keep"],
        [b'"1"', b"a", b"", b"", b"true"],
        [b"2", b"a", b"", b"", b"false"],
    ]
    assert gzip.decompress(job(source, tmp_path / "one", select="text", **options)) == b"text\na\n"


def test_csv_converts_to_other_formats_and_not_back(tmp_path):
    source = put(tmp_path / "a.txt", CLEAN)
    for format in ("parquet", "jsonl"):
        dedup.Job(
            source, "exact", output=tmp_path / format, input_format="csv", format=format
        ).run()
        assert rows_of(tmp_path / format) == ROWS[:2]
    assert pq.read_schema(tmp_path / "parquet/a.txt.parquet").names == ["id", "text"]
    with pytest.raises(OptionError, match="written only for input in it"):
        dedup.Job(tmp_path / "parquet", output=tmp_path / "out", format="csv").run()


@pytest.mark.parametrize("options", [{"separator": ";;"}, {"encoding": "zip"}, {"header_line": -1}])
def test_bad_options_are_refused(tmp_path, options):
    with pytest.raises(OptionError, match=next(iter(options))):
        dedup.read(tmp_path, **options)
