"""The separator and the header of CSV are found without an option, unless the file is ambiguous."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskdedup as dedup
from daskdedup.errors import DataError
from daskdedup.files.formats.csv_rows import CsvRows, Dialect, Trait
from daskdedup.files.read.reading import open_corpus
from support.files import put, table_of
from support.sizes import file_sizes

HEADER = ["id", "text", "price"]
ROWS = [["1", "One, two; three", "1,5"], ["2", 'A "b"\nc|d', "2,5"], ["3", "One, two; three", "3"]]
TITLES = {
    "none": [],
    "one cell": [["Export of May, 2024"]],
    "padded": [["Export", "", ""], ["", "", ""]],
    "several rows": [["Report"], ["Made by", "the shop"], [], []],
}


def written(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue()


def cells_of(path, **options):
    table = table_of(open_corpus(path, **options))
    return [table.column_names, *(list(row.values()) for row in table.to_pylist())]


@pytest.mark.parametrize("title", TITLES)
@pytest.mark.parametrize("separator", ",;\t|")
def test_any_usual_separator_and_title_give_the_clean_result(tmp_path, separator, title):
    source = put(tmp_path / "a.csv", written([*TITLES[title], HEADER, *ROWS], separator))
    assert cells_of(source) == [HEADER, *ROWS]
    dedup.Job(source, "exact", output=tmp_path / "out").run()
    expected = written([*TITLES[title], HEADER, *ROWS[:2]], separator)
    assert (tmp_path / "out/a.csv").read_bytes() == expected.encode()


@pytest.mark.parametrize(
    ("name", "content", "cells"),
    [
        ("a.csv", "sep=:\na:b\n1:2\n", [["a", "b"], ["1", "2"]]),
        ("a.csv", "text\nred|green\nblue|black\n", [["text"], ["red|green"], ["blue|black"]]),
        ("a.csv", "id,text\nx,a;b\ny,c;d\n", [["id", "text"], ["x", "a;b"], ["y", "c;d"]]),
        ("a.tsv", "a,b\tc\n1,2\t3\n", [["a,b", "c"], ["1,2", "3"]]),
        ("a.csv", "a;b\n", [["a", "b"]]),
    ],
)
def test_other_characters_in_a_file_do_not_mislead(tmp_path, name, content, cells):
    assert cells_of(put(tmp_path / name, content)) == cells


def test_two_readings_are_an_error_that_names_the_option(tmp_path):
    source = put(tmp_path / "a.csv", "name;price, net\nink;1,5\npen;2,5\n")
    with pytest.raises(DataError, match=r"both with ',' and with ';'.*--separator"):
        dedup.read(source)
    assert list(dedup.read(source, separator=";").columns) == ["name", "price, net"]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_table_without_a_header_has_numbered_columns(tmp_path, separator):
    source = put(tmp_path / "a.csv", written(ROWS, separator))
    dedup.Job(source, "exact", column="1", header_line=0, output=tmp_path / "out").run()
    assert (tmp_path / "out/a.csv").read_bytes() == written(ROWS[:2], separator).encode()
    names = {"header_line": 0, "rename": {"1": "text"}, "mark": True}
    dedup.Job(source, "exact", output=tmp_path / "marked", **names).run()
    marked = dedup.read(tmp_path / "marked", header_line=0).compute()
    assert list(marked["3"]) == ["true", "true", "false"]


@pytest.mark.parametrize("options", ["", "--select text", "--format parquet"])
@pytest.mark.parametrize(
    "first", ["1,Secret words", "spam,Secret words are here.", "Secret.,Secret.", "Secret words?"]
)
def test_no_error_offers_a_rows_text_as_a_column(run, tmp_path, first, options):
    put(tmp_path / "a.csv", f"{first}\n{first}\n")
    status, printed = run(f"exact a.csv -o out {options}")
    assert status and "--header-line 0" in " ".join(printed.split()) and "Secret" not in printed


@given(st.text('a§,"\r\n é', max_size=24), st.sampled_from(",§"), st.booleans())
def test_the_kernel_agrees_with_pythons_parser(text, separator, quotes):
    rows = CsvRows.scan(text.encode(), 0, 1, Dialect(separator, quotes), True, 99)
    quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, strict=True)
    for row in range(len(rows)):
        assert rows.lines[row] == reader.line_num + 1
        if rows.traits[row] == Trait.BROKEN:
            with pytest.raises(csv.Error):
                next(reader)
            return
        assert rows.cells_of(row) == (next(reader) or [""])
    assert next(reader, None) is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp932"])
def test_rows_may_cross_any_number_of_reads(tmp_path, encoding):
    rows = [["id", "text"], *([str(i), f'語 "{i}"\r\n' * (i % 9) + "."] for i in range(9))]
    source = put(tmp_path / "a.csv", written([["Title"], *rows], ";").encode(encoding))
    for size in (4, 12, 28):
        with file_sizes(batch_bytes=size):
            dedup.Job(source, output=tmp_path / str(size), encoding=encoding).run()
        assert (tmp_path / f"{size}/a.csv").read_bytes() == source.read_bytes()
