import os

import pytest

from daskdedup.errors import DataError, OptionError
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.storage.location import locate
from daskdedup.files.storage.urls import without_credentials
from support.files import copy, names_in, put, table_of


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Make Parquet files that hold their own names, in the working folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *names: [put(tmp_path / name, {"text": [name]}) for name in names]


def texts(inputs):
    return table_of(open_corpus(inputs))["text"].to_pylist()


def test_files_come_by_argument_then_in_plain_string_order(make):
    make("b/9.parquet", "b/10.parquet", "b/1/x.parquet", "b/1-x.parquet", "a/z.parquet")
    assert texts(["b", "a"]) == [
        *("b/1-x.parquet", "b/1/x.parquet", "b/10.parquet", "b/9.parquet"),
        "a/z.parquet",
    ]


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ("in/a", ["sub/y.pq", "x.parquet"]),
        ("in/a/", ["sub/y.pq", "x.parquet"]),
        ("in/a/x.parquet", ["x.parquet"]),
        ("in/*/x.parquet", ["a/x.parquet", "b/x.parquet"]),
        ("in/a/**", ["sub/y.pq", "x.parquet"]),
        ("in/[a]", ["a/sub/y.pq", "a/x.parquet"]),
        (["in/a/x.parquet", "in/b"], ["a/x.parquet", "b/x.parquet"]),
        (["in/b", "in/.cache"], ["b/x.parquet", "cache/x.parquet"]),
        ("in/c[1]", ["bare.parquet"]),
    ],
)
def test_the_output_mirrors_the_input(make, tmp_path, inputs, expected):
    make("in/a/x.parquet", "in/a/sub/y.pq", "in/b/x.parquet", "in/.cache/x.parquet", "in/c[1]/bare")
    assert names_in(copy(open_corpus(inputs), tmp_path / "out")) == expected


def test_a_corpus_can_be_read_from_another_working_folder(make, monkeypatch):
    make("in/a.parquet")
    corpus = open_corpus("in")
    monkeypatch.chdir("/")
    assert len(table_of(corpus)) == 1


def test_companions_and_hidden_files_are_skipped_and_named(make, tmp_path):
    make("in/a.parquet", "in/_temporary/b.parquet", "in/.c.parquet", "in/_k=1/d.parquet")
    for name in ("_SUCCESS", "README.md", "LICENSE", "dataset_info.json", ".a.parquet.crc"):
        put(tmp_path / "in" / name, "words")
    corpus = open_corpus("in")
    assert (corpus.files, len(corpus.skipped)) == (2, 7)
    assert f"{tmp_path}/in/README.md" in corpus.skipped


def test_what_is_named_is_read_or_refused(make, tmp_path):
    names = ["state.json", "chat.log", "_hidden.jsonl", ".dot"]
    for name in names:
        put(tmp_path / name, f'{{"text": "{name}"}}')
    assert texts([*names, put(tmp_path / "_SUCCESS", "")]) == names
    with pytest.raises(DataError, match=r"README\.md is in none of the formats"):
        open_corpus([*names, put(tmp_path / "README.md", "words")])


def test_a_glob_takes_the_folders_that_exist_literally(make, monkeypatch):
    make("run[1]/in/a.parquet", "run1/in/b.parquet")
    assert texts("run[1]/*/*.parquet") == ["run[1]/in/a.parquet"]
    assert texts("run[0-1]/in") == ["run1/in/b.parquet"]
    monkeypatch.chdir("run[1]")
    assert texts("in/*.parquet") == ["run[1]/in/a.parquet"]


def test_links_are_followed_but_not_in_circles(make):
    make("store/a.parquet", "store/more/b.parquet", "in/c.parquet")
    os.symlink("../store/a.parquet", "in/a.parquet")
    os.symlink("../store/more", "in/b")
    os.symlink(".", "in/loop")
    os.symlink("../../in", "store/more/back")
    assert texts("in") == ["store/a.parquet", "store/more/b.parquet", "in/c.parquet"]


def test_a_broken_link_is_an_error(make):
    make("in/a.parquet")
    os.symlink("gone", "in/b.parquet")
    with pytest.raises(DataError, match=r"b\.parquet"):
        open_corpus("in")


@pytest.mark.parametrize("again", ["in", "in/a.parquet", "in/../in/*.parquet", "link"])
def test_a_file_given_twice_is_refused(make, again):
    make("in/a.parquet")
    os.symlink("in", "link")
    with pytest.raises(DataError, match="twice"):
        open_corpus(["in", again])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.xlsx", "PK", r"b\.xlsx is in none .* Parquet, JSON Lines"),
        ("notes.txt", "some documents\n", r"notes\.txt is in none"),
        ("b.parquet", "PAR1 cut short", r"Cannot read .*b\.parquet: .*Repair"),
        ("b.parquet", "", r"Cannot read .*b\.parquet"),
    ],
)
def test_a_file_that_may_hold_data_is_never_skipped(make, tmp_path, name, content, message):
    make("in/a.parquet")
    put(tmp_path / "in" / name, content)
    with pytest.raises(DataError, match=message):
        open_corpus("in")


@pytest.mark.parametrize(
    ("inputs", "message"),
    [("gone", "gone does not exist"), ("in", "no Parquet"), ("*.pq", "no Parquet"), ([], "no in")],
)
def test_input_without_files_is_an_error(make, inputs, message):
    make("in/_hidden.parquet")
    with pytest.raises(DataError, match=message):
        open_corpus(inputs)


def test_a_pipe_is_refused_without_being_opened(make):
    os.mkfifo("pipe.jsonl")
    for inputs in ("pipe.jsonl", "."):
        with pytest.raises(DataError, match="Save it to a file"):
            open_corpus(inputs)


def test_a_wrong_format_or_protocol_is_named(make):
    make("a.parquet")
    with pytest.raises(DataError, match="is Parquet, not JSON Lines"):
        open_corpus("a.parquet", format="jsonl")
    with pytest.raises(OptionError, match="'parquet', 'jsonl', "):
        open_corpus("a.parquet", format="xlsx")
    with pytest.raises(OptionError, match="nowhere://x"):
        open_corpus("nowhere://user:secret@x")


def test_the_token_follows_the_files(make):
    [path] = make("in/a.parquet")
    tokens = [open_corpus("in").token, open_corpus("in").token]
    os.utime(path, (1, 1))
    tokens.append(open_corpus("in").token)
    make("in/b.parquet")
    tokens.append(open_corpus("in").token)
    assert tokens[0] == tokens[1]
    assert len(set(tokens)) == 3


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://KEY:se/cr@et@bucket/a", "s3://bucket/a"),
        ("https://token@host/a.parquet?Signature=x/y&b=1", "https://host/a.parquet"),
        ("simplecache::sftp://me:pw@host:22/a", "simplecache::sftp://host:22/a"),
        (
            "hf://datasets/org/name@main/part-?.parquet",
            "hf://datasets/org/name@main/part-?.parquet",
        ),
        ("zip://a::simplecache::ftp://me:pw@host/a.zip", "zip://a::simplecache::ftp://host/a.zip"),
        ("/data/a@b?c=d", "/data/a@b?c=d"),
    ],
)
def test_urls_are_shown_without_credentials(url, shown):
    assert without_credentials(url) == shown


def test_a_small_file_is_replaced_in_one_step(tmp_path):
    path = tmp_path / "new" / "summary.json"
    locate(path).write(b"old")
    with path.open("rb") as reader:
        locate(path).write(b"new")
        assert reader.read() == b"old"
    assert path.read_bytes() == b"new"
    assert names_in(tmp_path) == ["new/summary.json"]
