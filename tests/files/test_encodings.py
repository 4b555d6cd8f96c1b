"""Text files and rows of CSV keep their bytes in every encoding, unless a method edits them."""

import codecs

import pytest

import daskdedup.dataframe as dedup
from daskdedup.errors import DataError
from support.files import put

# The encoding that the user names, the file's mark and codec, and the bytes of a word. Those of the
# last four are not what encoding the word would give.
CASES = [
    ("utf-16", codecs.BOM_UTF16_BE, "utf-16-be", "é𝄞".encode("utf-16-be")),
    ("utf-16", codecs.BOM_UTF16_LE, "utf-16-le", "é𝄞".encode("utf-16-le")),
    ("utf-16-be", codecs.BOM_UTF16_BE, "utf-16-be", "é".encode("utf-16-be")),
    ("UTF-16BE", b"", "utf-16-be", "é".encode("utf-16-be")),
    ("utf-32", codecs.BOM_UTF32_BE, "utf-32-be", "é".encode("utf-32-be")),
    ("utf-8-sig", b"", "utf-8", "é".encode()),
    ("utf-8-sig", codecs.BOM_UTF8, "utf-8", "é".encode()),
    ("gb18030", "\ufeff".encode("gb18030"), "gb18030", "中".encode("gb18030")),
    ("cp500", b"", "cp500", "é".encode("cp500")),
    ("cp932", b"", "cp932", b"\xfa\x5c\x87\x90\xfb\xfc"),
    ("cp950", b"", "cp950", b"\xa2\xcc"),
    ("euc_jp", b"", "euc_jp", b"\x8f\xa2\xb7"),
    ("iso2022_jp", b"", "iso2022_jp", b"\x1b$@0!\x1b(B"),
]
MENU = "Home and about and contact us\n"
CUT_MENU = {"method": "lines", "preset": "data-juicer", "frequency_threshold": 2}


class Case:
    def __init__(self, encoding, mark, codec, word):
        self.encoding, self.mark, self.codec, self.word = encoding, mark, codec, word

    def file(self, text):
        """The bytes of a file, with the word in place of each asterisk."""
        return self.mark + self.word.join(part.encode(self.codec) for part in text.split("*"))

    def edited(self, text):
        """The same, where a plus sign stands for the word within an edited text."""
        return self.file(text.replace("+", self.word.decode(self.codec)))


@pytest.fixture(params=CASES, ids=lambda case: f"{case[0]} {case[1].hex()}")
def case(request):
    return Case(*request.param)


def test_unedited_text_files_keep_their_bytes(tmp_path, case):
    files = {"a.txt": case.file("A *\r\n"), "b.txt": case.file("A *\r\n"), "c.txt": case.file("")}
    for name, data in files.items():
        put(tmp_path / "in" / name, data)
    options = {"output": tmp_path / "out", "removed": tmp_path / "gone", "encoding": case.encoding}
    dedup.Job(f"{tmp_path}/in/*.txt", "exact", **options).run()
    written = [*tmp_path.glob("out/*"), tmp_path / "gone/b.txt"]
    assert {path.name: path.read_bytes() for path in written} == files


def test_edited_text_files_keep_their_byte_order_and_mark(tmp_path, case):
    for name in "abc":
        put(tmp_path / f"in/{name}.txt", case.file(f"{MENU}Text * {name}."))
    put(tmp_path / "in/d.txt", case.file("Text * d."))
    dedup.Job(
        f"{tmp_path}/in/*.txt", CUT_MENU, output=tmp_path / "out", encoding=case.encoding
    ).run()
    assert (tmp_path / "out/c.txt").read_bytes() == case.edited("Text + c.")
    assert (tmp_path / "out/d.txt").read_bytes() == case.file("Text * d.")


@pytest.mark.parametrize("options", [{}, {"shard_size": 100}], ids=["mirrored", "sharded"])
def test_unedited_rows_keep_their_bytes(tmp_path, case, options):
    kept = 'Title *\r\nid *,text\r\n1,a *\r\n2,"b\n* c,\nd"\r\n'
    source = put(tmp_path / "a.csv", case.file(f"{kept}3,a *\r\n"))
    reading = {"encoding": case.encoding, "header_line": 2}
    dedup.Job(source, "exact", output=tmp_path / "out", **reading, **options).run()
    [written] = (tmp_path / "out").iterdir()
    assert written.read_bytes() == case.file(kept)


def test_edited_and_unedited_rows_share_a_file(tmp_path, case):
    rows = "".join(f'{i},"{MENU}Text * {i}."\n' for i in range(3))
    source = put(tmp_path / "a.csv", case.file(f"id,text\n{rows}3,Text * 3.\n"))
    dedup.Job(source, CUT_MENU, output=tmp_path / "out", encoding=case.encoding).run()
    expected = "id,text\n0,Text + 0.\n1,Text + 1.\n2,Text + 2.\n3,Text * 3.\n"
    assert (tmp_path / "out/a.csv").read_bytes() == case.edited(expected)


def test_marks_follow_the_bytes_of_a_row(tmp_path, case):
    source = put(tmp_path / "a.csv", case.file("text\na *\n"))
    dedup.Job(source, "exact", output=tmp_path / "out", encoding=case.encoding, mark=True).run()
    assert case.file("\na *,true").removeprefix(case.mark) in (tmp_path / "out/a.csv").read_bytes()


def test_a_row_does_not_rely_on_the_escape_sequence_of_a_removed_one(tmp_path):
    source = put(tmp_path / "a.csv", "id,text\n1,a\n한,a\n글,b\n".encode("iso2022_kr"))
    dedup.Job(source, "exact", output=tmp_path / "out", encoding="iso2022_kr").run()
    assert (tmp_path / "out/a.csv").read_bytes() == "id,text\n1,a\n글,b\n".encode("iso2022_kr")


@pytest.mark.parametrize("format", ["text", "csv"])
def test_a_mark_of_the_other_byte_order_is_refused(tmp_path, format):
    source = put(tmp_path / "a", "\ufefftext\na\n".encode("utf-16-be"))
    with pytest.raises(DataError, match=r"in the encoding utf-16-le.*--encoding"):
        dedup.read(source, format=format, encoding="utf-16-le").compute()


def test_csv_without_a_mark_needs_its_byte_order_named(tmp_path):
    with pytest.raises(DataError, match="utf-16-be"):
        dedup.read(put(tmp_path / "a.csv", "text\na\n".encode("utf-16-be")), encoding="utf-16")
