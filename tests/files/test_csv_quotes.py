"""A quotation that spans lines: one cell, several rows, or an error if the file does not tell."""

import csv
import io

import pandas as pd
import pytest

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError
from support.files import put

SPEECH = [
    ['"Come in.', "Herein."],
    ["Thanks.", "Danke."],
    ["Thanks.", "Danke."],
    ['Sit down."', "Setz dich."],
]
HEADER = ["text", "other"]


def unquoted(rows, separator="\t", ending="\n"):
    return "".join(separator.join(row) + ending for row in rows)


def cells_of(path, **options):
    return dedup.read(path, **options).compute().fillna("").to_numpy().tolist()


@pytest.mark.parametrize("before", [0, 40_000])
@pytest.mark.parametrize(
    ("name", "separator", "columns", "ending"),
    [
        ("a.tsv", "\t", [0, 1], "\n"),
        ("a.tsv", "\t", [1, 0], "\r\n"),
        ("a.tsv", "\t", [0], "\r"),
        ("a.csv", ",", [0, 1], "\n"),
    ],
)
def test_rows_within_a_quotation_are_never_joined_in_silence(
    tmp_path, name, separator, columns, ending, before
):
    plain = [[f"text {i}", f"Text {i}"] for i in range(before)]
    rows = [[row[at] for at in columns] for row in [HEADER, *plain, *SPEECH, *plain[:5]]]
    source = put(tmp_path / name, unquoted(rows, separator, ending))
    place = rf"{name}, line {before + 2}: .* line {before + 5}\."
    with pytest.raises(
        DataError, match=rf"{place}.*--no-quotes \(quotes=False.*--quotes \(quotes=T"
    ):
        dedup.Job(source, "exact", output=tmp_path / "out").run()
    assert not (tmp_path / "out").exists()
    assert cells_of(source, quotes=False) == rows[1:]
    assert len(cells_of(source, quotes=True)) == len(rows) - 4


@pytest.mark.parametrize(
    "rows",
    [
        [HEADER, SPEECH[0], SPEECH[3]],
        [HEADER, *SPEECH[:2], [""], *SPEECH[2:]],
        [HEADER, *SPEECH[:2], ["cut off"], *SPEECH[2:]],
        [HEADER, ['"Yes"', 'a 5" disk'], *SPEECH, *SPEECH],
        [HEADER, SPEECH[0], ["Sit down.", 'Setz dich."']],
        [HEADER, ["Come in.", '"Herein.'], SPEECH[3]],
        [[*row, ""] for row in [HEADER, *SPEECH]],
        [["text", '"other'], ["Thanks.", 'Danke."'], ["a", "b"]],
    ],
    ids=[
        "neighbours",
        "empty line",
        "broken row",
        "other quotations",
        "closed in a later column",
        "closed in an earlier column",
        "blank column",
        "opened in the header",
    ],
)
def test_every_shape_of_such_a_quotation_gives_an_error_with_the_option(tmp_path, rows):
    with pytest.raises(DataError, match="--no-quotes"):
        cells_of(put(tmp_path / "a.tsv", unquoted(rows)))


def test_a_csv_of_one_column_is_doubted_if_it_has_marks_that_no_writer_leaves(tmp_path):
    rows = [row[:1] for row in [HEADER, *SPEECH, ['a 5" disk']]]
    with pytest.raises(DataError, match="--no-quotes"):
        cells_of(put(tmp_path / "a.csv", unquoted(rows)))
    assert len(cells_of(put(tmp_path / "b.csv", unquoted(rows[:-1])))) == 1


def test_the_command_takes_either_answer(run, tmp_path):
    put(tmp_path / "a.tsv", unquoted([HEADER, *SPEECH]))
    assert run("exact a.tsv -o refused")[0] == 1
    for option, copies in [("--no-quotes", 1), ("--quotes", 2)]:
        assert run(f"exact a.tsv -o out --overwrite {option}")[0] == 0
        assert (tmp_path / "out/a.tsv").read_text().count("Thanks.") == copies


LIKE_ROWS = "a{0}b\nc{0}d\ne"  # in the first of two columns, each of its lines looks like a row
REAL = {
    "first column": [["one\ntwo", "x"], ["y", "z"]],
    "last column": [["x", "one\r\n\r\ntwo\n"], ["y", "z"]],
    "shown by a later cell of lines": [[LIKE_ROWS, "x"], *[["y", "z"]] * 50, ["one\ntwo", "x"]],
    "shown by a separator": [[LIKE_ROWS, "x"], ["y{0}y", "z"]],
    "shown by doubled marks": [[LIKE_ROWS, "x"], ['say "y"', "z"]],
    "one column": [["one\ntwo"], ['say "y"']],
}


@pytest.mark.parametrize("case", REAL)
@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("a.csv", ",")])
def test_quoted_cells_from_pandas_and_excel_need_no_option(tmp_path, case, name, separator):
    rows = [[cell.format(separator) for cell in row] for row in REAL[case]]
    header = HEADER[: len(rows[0])]
    pd.DataFrame(rows, columns=header).to_csv(tmp_path / name, sep=separator, index=False)
    assert cells_of(tmp_path / name) == rows
    csv.writer(text := io.StringIO(), "excel", delimiter=separator).writerows([header, *rows])
    assert cells_of(put(tmp_path / "excel" / name, text.getvalue())) == rows


def test_a_quoted_header_shows_that_the_quoting_is_real(tmp_path):
    assert cells_of(put(tmp_path / "a.tsv", '"text"\n"one\ntwo"\n')) == [["one\ntwo"]]
