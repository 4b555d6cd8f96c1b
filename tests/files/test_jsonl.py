import gzip
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import zstandard
from datatrove.pipeline.readers import JsonlReader
from hypothesis import given
from hypothesis import strategies as st

from daskdedup.errors import DataError
from daskdedup.files.batch import RECORD
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.sizes import FileSizes
from support.files import batches, copy, names_in, put, table_of
from support.texts import docstrings

SMALL = FileSizes(batch_bytes=30, span_bytes=50, partition_bytes=50)
CLEAN = b'{"id": "1", "text": "a"}\n{"id": "2", "text": "b"}\n'
CODECS = {
    ".jsonl": (bytes, bytes),
    ".json.gz": (gzip.compress, gzip.decompress),
    ".jsonl.zst": (zstandard.compress, lambda data: zstandard.decompress(data, 2**20)),
}
ODD = [
    rb' { "z" :1.50e0,"text":"caf\u00e9 \/" , "id":123456789012345678901234567890 }  ',
    rb'{"id":"x","z":[NaN,{"text":5}],"text":"old","te\u0078t":"two \ud83d"}',
    b'{"z":"\xff \\x","text":null}',
    b"{ }",
]


def lines(records):
    return "".join(f"{json.dumps(record, sort_keys=True)}\n" for record in records)


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("records", [None, ["text"]])
def test_the_output_has_the_inputs_compression(tmp_path, suffix, records):
    compress, decompress = CODECS[suffix]
    put(tmp_path / f"in/a{suffix}", compress(CLEAN[:30]) + compress(CLEAN[30:]))
    put(tmp_path / f"in/empty{suffix}", compress(b""))
    out = copy(open_corpus(tmp_path / "in", records=records), tmp_path / "out")
    expected = CLEAN if records else CLEAN.replace(b" ", b"")
    assert decompress((out / f"a{suffix}").read_bytes()) == expected
    nothing = copy(open_corpus(tmp_path / "in", records=records), tmp_path / "no", lambda t: t[:0])
    assert [decompress(path.read_bytes()) for path in nothing.iterdir()] == [b""]
    assert [document.text for document in JsonlReader(str(out))()] == ["a", "b"]
    assert duckdb.sql(f"select text from '{out}/*{suffix}'").fetchall() == [("a",), ("b",)]


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN[:-1],
        b"\n \n" + CLEAN + b"\r\n",
    ],
)
def test_an_untidy_file_reads_as_the_clean_one(tmp_path, content):
    corpus = open_corpus(put(tmp_path / "a.jsonl", content), records=["text"])
    assert (copy(corpus, tmp_path / "out") / "a.jsonl").read_bytes() == CLEAN


def test_names_that_say_little_or_collide_are_completed(tmp_path):
    for name in ("a.jsonl", "a.jsonl.gz", "b", "c.gz"):
        put(tmp_path / "in" / name, gzip.compress(CLEAN) if name.endswith("gz") else CLEAN)
    corpus = open_corpus(tmp_path / "in")
    same, converted = copy(corpus, tmp_path / "x"), copy(corpus, tmp_path / "y", format="parquet")
    assert names_in(same) == ["a.jsonl", "a.jsonl.gz", "b.jsonl", "c.jsonl.gz"]
    assert names_in(converted) == [
        f"{name}.parquet" for name in ("a.jsonl.gz", "a.jsonl", "b", "c")
    ]


def test_an_unedited_record_keeps_its_bytes(tmp_path):
    corpus = open_corpus(put(tmp_path / "a.jsonl", b"\n".join(ODD)), records=["text"])
    assert corpus.schema.names == ["text", RECORD]
    assert table_of(corpus, ["text"]).to_pydict() == {"text": ["café /", "two \ufffd", None, None]}
    assert (copy(corpus, tmp_path / "out") / "a.jsonl").read_bytes().splitlines() == ODD


def test_an_edit_changes_only_the_text(tmp_path):
    corpus = open_corpus(put(tmp_path / "a.jsonl", b"\n".join(ODD)), records=["text"])

    def edit(table):
        return table.set_column(
            0, "text", pc.replace_substring(table["text"], "two \ufffd", 'é"\n')
        )

    edited = ODD[1].replace(rb"two \ud83d", r"é\"\n".encode())
    out = copy(corpus, tmp_path / "out", edit)
    assert (out / "a.jsonl").read_bytes().splitlines() == [ODD[0], edited, *ODD[2:]]


@pytest.mark.parametrize("field", ["doc", "doc.text"])
def test_a_nested_text_is_edited_in_place(tmp_path, field):
    content = '{"doc": {"n": 1.0 , "text": "a"}, "text": "a"}\n{"doc": null}\n{"doc": {"n": 2}}\n'
    corpus = open_corpus(put(tmp_path / "a.jsonl", content), records=[field])

    def edit(table):
        docs = [doc and doc | {"text": doc["text"] and "b"} for doc in table["doc"].to_pylist()]
        return table.set_column(0, "doc", pa.array(docs, table["doc"].type))

    out = copy(corpus, tmp_path / "out", edit)
    assert (out / "a.jsonl").read_text() == content.replace('"a"', '"b"', 1)


def test_marks_are_appended_unless_the_name_is_taken(tmp_path):
    corpus = open_corpus(put(tmp_path / "a.jsonl", b"\n".join(ODD)), records=["text"])
    out = copy(corpus, tmp_path / "out", lambda table: table.append_column("n", [[1, 2, None, 4]]))
    assert (out / "a.jsonl").read_bytes().splitlines() == [
        ODD[0].replace(b" }", b' ,"n":1}'),
        ODD[1][:-1] + b',"n":2}',
        ODD[2][:-1] + b',"n":null}',
        b'{ "n":4}',
    ]
    with pytest.raises(DataError, match=r"a\.jsonl has a field 'id' already"):
        copy(corpus, tmp_path / "no", lambda table: table.append_column("id", [[1, 2, 3, 4]]))


def test_named_fields_are_typed_by_all_records(tmp_path):
    records = [{"text": "a", "m": {"score": 1, "other": 1}}] * 5
    records += [{"m": {"score": 0.5, "other": "x", "language": "en"}}]
    path = put(tmp_path / "a.jsonl", lines(records))
    corpus = open_corpus(path, records=["text", "m.score", "m.language"], sizes=SMALL)
    assert table_of(corpus)["m"][-1].as_py() == {"score": 0.5, "language": "en"}


def test_a_field_in_no_record_lists_those_that_exist(tmp_path):
    path = put(tmp_path / "a.jsonl", lines([{"content": "a"}, {"meta": {"url": "b"}}]))
    with pytest.raises(DataError, match=r"field 'text'.* are 'content', 'meta', 'meta\.url'"):
        open_corpus(path, records=["text"])


def test_a_corpus_without_records_has_the_named_fields(tmp_path):
    corpus = open_corpus(put(tmp_path / "a.jsonl", ""), records=["text"])
    assert table_of(corpus, ["text"]) == pa.table({"text": pa.array([], pa.string())})
    with pytest.raises(DataError, match="No input has a record"):
        open_corpus(tmp_path)


@pytest.mark.parametrize("records", [None, ["text", "language"]])
def test_hive_columns_are_read_and_stay_in_the_folders(tmp_path, records):
    put(tmp_path / "in/language=en/a.jsonl", '{"text":"a"}\n')
    corpus = open_corpus(tmp_path / "in", records=records)
    assert table_of(corpus)["language"].to_pylist() == ["en"]
    assert (copy(corpus, tmp_path / "out") / "language=en/a.jsonl").read_text() == '{"text":"a"}\n'


def test_the_schema_covers_every_record_and_alters_no_value(tmp_path):
    first = {"day": "2020-01-01", "n": 2**53 + 1, "big": 1, "x": 1, "m": {}, "l": [], "e": {}}
    last = {"big": 2**64, "huge": -(10**40), "x": 0.5, "m": {"a": [True]}, "l": [{"k": None}]}
    path = put(tmp_path / "a.jsonl", lines([first, last]))
    rows = pq.read_table(
        copy(open_corpus(path, sizes=SMALL), tmp_path / "out", format="parquet")
    ).to_pylist()
    assert rows[0] == first | {"huge": None, "m": {"a": None}, "e": []}
    assert rows[1] == dict.fromkeys(first) | last


RECORDS = st.fixed_dictionaries(
    {
        "s": st.none() | st.text(),
        "i": st.none() | st.integers(-(10**50), 10**50),
        "f": st.none() | st.floats(),
        "l": st.none() | st.lists(st.none() | st.lists(st.none() | st.booleans())),
        "o": st.none() | st.fixed_dictionaries({'"': st.lists(st.just({})), "t": st.text()}),
    }
)


@given(st.lists(RECORDS, min_size=1, max_size=5))
def test_records_come_back_from_arrow_as_they_were(tmp_path_factory, records):
    folder = tmp_path_factory.mktemp("json")
    out = copy(open_corpus(put(folder / "a.jsonl", lines(records))), folder / "out")
    assert lines(map(json.loads, (out / "a.jsonl").read_bytes().splitlines())) == lines(records)


def test_parquet_converts_to_json(tmp_path):
    columns = {
        "day": [date(2020, 1, 2), None],
        "at": [datetime(2020, 1, 2, 3, tzinfo=UTC), None],
        "price": [Decimal("1.10"), None],
        "bytes": [b"text", None],
        "view": pa.array(["v", None], pa.string_view()),
        "label": pa.array(["x", None]).dictionary_encode(),
        "map": pa.array([[(1, [2.0])], None], pa.map_(pa.int8(), pa.list_(pa.float32(), 1))),
    }
    corpus = open_corpus(put(tmp_path / "a.parquet", columns))
    first, second = (copy(corpus, tmp_path / "out", format="jsonl") / "a.jsonl").read_text().split()
    assert first == (
        '{"day":"2020-01-02","at":"2020-01-02T03:00:00.000000Z","price":1.10,"bytes":"text",'
        '"view":"v","label":"x","map":{"1":[2.0]}}'
    )
    assert json.loads(second) == dict.fromkeys(columns)
    with pytest.raises(DataError, match="'image' holds binary values that JSON cannot"):
        corpus = open_corpus(put(tmp_path / "b.parquet", {"image": [b"\xff"]}))
        copy(corpus, tmp_path / "no", format="jsonl")


@given(st.lists(st.text("x\n", max_size=120), min_size=1, max_size=12), st.sampled_from("\n "))
def test_every_line_is_read_once_wherever_a_file_is_split(tmp_path_factory, texts, gap):
    content = "".join(json.dumps({"text": text}) + f"{gap}\n" for text in texts)
    sizes = FileSizes(span_bytes=14, partition_bytes=14)
    corpus = open_corpus(put(tmp_path_factory.mktemp("split") / "a.jsonl", content), sizes=sizes)
    assert table_of(corpus)["text"].to_pylist() == texts


@pytest.mark.parametrize("records", [None, ["text"]])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "cut', "the record is not valid JSON"),
        (b'{"text": "a"}{"text": "b"}', "the record is not valid JSON"),
        (b"[1]", "the record is not a JSON object"),
        (b'{"text": "\xff"}', "'text' is not UTF-8"),
        (rb'{"text": "\q"}', "'text' has a bad escape"),
    ],
)
def test_a_bad_line_is_named(tmp_path, records, line, cause):
    path = put(tmp_path / "a.jsonl", CLEAN * 4 + b"\n" + line + b"\n" + CLEAN)
    with pytest.raises(DataError, match=rf"a\.jsonl, line 10: {cause}"):
        table_of(open_corpus(path, records=records, sizes=SMALL))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[1], [2, "a"]], r"line 2: 'x\[\]' is a string, but an integer in other records"),
        ([0.5, 2**53 + 1], r"line 2: 'x' is an integer that a column of fractions would round"),
        (["a", "\ud83d"], r"line 2: 'x' has .* half a surrogate pair"),
        ([1, 10**80], r"line 2: 'x' has more than 76 digits"),
        ([dict.fromkeys(map(str, range(3000)))], "'x' has over 2,000 different keys"),
    ],
)
def test_values_that_no_column_holds_are_refused(tmp_path, values, message):
    path = put(tmp_path / "a.jsonl", lines({"text": "a", "x": value} for value in values))
    with pytest.raises(DataError, match=message):
        table_of(open_corpus(path))
    assert len(table_of(open_corpus(path, columns=["text"]))) == len(values)


def test_a_conflict_between_distant_lines_names_both(tmp_path):
    path = put(tmp_path / "a.jsonl", CLEAN + b'{"id": 3}')
    with pytest.raises(DataError, match=r"'id' is string in .*jsonl but int64 in .* from line 3"):
        open_corpus(path, sizes=SMALL)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", b'[{"text": "a"}]'),
        ("a.json", b'{\n  "text": "a"\n}'),
        ("a.jsonl", CLEAN.decode().encode("utf-16")),
        ("a.jsonl", gzip.compress(CLEAN, mtime=0)),
        ("a.jsonl.gz", CLEAN),
        ("a.jsonl.gz", gzip.compress(CLEAN, mtime=0)[:-4]),
        ("a.jsonl.zst", zstandard.compress(CLEAN)[:-1]),
    ],
)
def test_a_damaged_or_misnamed_file_is_named(tmp_path, name, content):
    with pytest.raises(DataError, match=name):
        table_of(open_corpus(put(tmp_path / name, content), records=["text"]))


@pytest.mark.parametrize("suffix", CODECS)
def test_a_large_file_is_estimated_and_streamed(tmp_path, suffix):
    sizes = FileSizes(batch_bytes=2**18)
    texts = [f"{hash((n, 1))} {text}" for n, text in enumerate(docstrings() * 20)]
    content = lines({"text": text} for text in texts).encode()
    path = put(tmp_path / f"a{suffix}", CODECS[suffix][0](content))
    corpus = open_corpus(path, records=["text"], sizes=sizes)
    [partition] = corpus.partitions
    assert 0.5 < partition.bytes / len(content) < 2
    assert 0.5 < partition.rows / len(texts) < 2
    read = batches(corpus, ["text"])
    assert max(batch.table.nbytes for batch in read) < 2**19
    assert [text for batch in read for text in batch.table["text"].to_pylist()] == texts
    assert read[-1].where(len(read[-1].table) - 1) == f"{path}, line {len(texts)}"


def test_an_open_corpus_turns_to_records_as_if_it_had_been_opened_so(tmp_path):
    put(tmp_path / "in/k=1/a.jsonl", CLEAN * 5)
    typed, direct = (
        open_corpus(tmp_path / "in", sizes=SMALL),
        open_corpus(tmp_path / "in", records=["text"], sizes=SMALL),
    )
    assert typed.with_records(["text"]) == direct
    assert typed.with_records(["text"]).token == direct.token != typed.token
    assert [each.rows for each in typed.partitions] == [each.rows for each in direct.partitions]
    for corpus in (
        open_corpus(tmp_path / "in", columns=["text"], sizes=SMALL),
        open_corpus(put(tmp_path / "a.parquet", {"text": ["a"]}), sizes=SMALL),
    ):
        assert corpus.with_records(["text"]) is corpus


@pytest.mark.parametrize("batch", [1, 1000])
@pytest.mark.parametrize("records", [None, ["text", "n", "x"]])
def test_nan_is_a_missing_value_except_among_numbers(tmp_path, batch, records):
    sizes = FileSizes(batch_bytes=batch)
    content = '{"text":NaN,"n":NaN,"x":NaN}\n{"text":"a","n":1,"x":[true]}\n'
    corpus = open_corpus(put(tmp_path / "a.jsonl", content), records=records, sizes=sizes)
    columns = table_of(corpus, ["text", "n", "x"]).to_pydict()
    assert repr(columns) == "{'text': [None, 'a'], 'n': [nan, 1.0], 'x': [None, [True]]}"
    if records:
        out = copy(corpus, tmp_path / "out", lambda t: t.set_column(0, "text", pc.utf8_upper(t[0])))
        assert (out / "a.jsonl").read_text() == content.replace('"a"', '"A"')
