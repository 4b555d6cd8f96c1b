import json
from urllib.parse import quote

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskdedup as dedup
from daskdedup.methods.url import canonical, hosts
from support.jobs import load, save

PAGE = "http://bücher.example/Wiki/Café_(drink)?a=1&b=x+y"


@pytest.mark.parametrize(
    "spelling",
    [
        "https://bücher.example/Wiki/Café_(drink)?a=1&b=x+y",
        "www.bücher.example/Wiki/Café_(drink)?a=1&b=x+y",
        "HTTP://WWW.BÜCHER.Example/Wiki/Café_(drink)?a=1&b=x+y",
        "https://xn--bcher-kva.example:443/Wiki/Café_(drink)?a=1&b=x+y",
        " http://bücher.example:80/Wiki/Café_(drink)/?a=1&b=x+y#top\n",
        "http://bücher.example/Wiki/Café_(drink)/index.html?b=x%20y&a=1&",
        "http://bücher.example/%57iki/old/../Caf%c3%a9_%28drink%29?%61=%31&b=x+y",
        "http://bücher.example/Wiki/Café_(drink)?utm_source=x&a=1&gclid=2&b=x+y&fbclid=3",
    ],
)
def test_spellings_of_one_page_agree(spelling):
    assert canonical(spelling) == canonical(PAGE)


def test_other_pages_differ():
    ends = [
        *("", "/a", "/A", "/a/b", "/a%2Fb", "/a//b", "/myindex.html", "/a%3Fb", "/a?b", "/a?b="),
        *("/?a=1&a=2", "/?a=2&a=1", "/?a=1%26a%3D2", "/?q=c%2B%2B", "/?q=c++", "/?utmost=1"),
        *("/#/home", "/#/away", "/#!home", ":8080", ".org", "/%25", "/%2525", "/%ff", "/%fe"),
    ]
    urls = [f"http://example.com{end}" for end in ends]
    urls += ["http://www2.example.com", "ftp://example.com", "http://me@example.com"]
    urls += ["http://www.com", "http://com", "s3://bucket/a", "s3://bucket/A", "file:///a"]
    assert len(set(map(canonical, urls)) - {""}) == len(urls)


@given(st.text().filter(lambda text: text.strip(".")), st.text(min_size=1))
def test_the_encoding_of_a_name_or_a_value_does_not_count(name, value):
    def every_byte(text):
        return "".join(f"%{byte:02x}" for byte in text.encode())

    urls = (f"http://a.example/{f(name)}/x?q={f(value)}" for f in (every_byte, _quoted))
    assert len(set(map(canonical, urls))) == 1


def _quoted(text):
    return quote(text, safe="")


@given(st.text() | st.text("htp:/.%#?@[]w\\ 1").map("http://{}".format))
def test_only_a_url_has_a_key_and_any_string_at_most_a_host(text):
    assert not canonical(text) or "://" in canonical(text)
    [host] = hosts(pa.array([text], pa.large_string())).to_pylist()
    assert host is None or host == host.lower()


def test_hosts_have_no_www_port_or_password():
    urls = ["https://me:secret@WWW.Example.com:8080/a?b", "http://example.com?x", "n/a", None]
    assert hosts(pa.array(urls, pa.large_string())).to_pylist() == [
        *["example.com"] * 2,
        None,
        None,
    ]


def test_rows_without_a_url_stay_and_are_counted():
    others = ["", " ", "N/A", "unknown", "-", "n.a.", "example.com", "about:blank", "http://", "0"]
    urls = [None, None, *others, *others, PAGE, PAGE + "#top"]
    assert dedup.url(urls) == urls[:-1]
    assert dedup.url(others, against=[{"url": each} for each in others]) == others
    summary = dedup.Job([{"url": each} for each in urls], ["url"]).run()
    assert (summary["steps"][0]["not_urls"], summary["steps"][0]["null_texts"]) == (20, 2)
    assert "20  documents whose value is no URL" in repr(summary)
    assert "The column 'url' has no URL in 20 documents" in summary["notes"][0]


def test_keep_marks_and_against():
    rows = [
        {"url": f"http://a.example/{path}", "date": n} for n, path in enumerate(["x", "x/", "y"])
    ]
    assert dedup.url(rows, keep="max:date") == rows[1:]
    assert [row["url_cluster_size"] for row in dedup.url(rows, mark=True)] == [2, 2, 1]
    assert dedup.url(rows, against=[{"url": "https://a.example/y"}]) == rows[:1]


@pytest.mark.parametrize(
    "formats", ["jsonl jsonl", "jsonl parquet", "parquet jsonl", "csv parquet"]
)
def test_a_source_without_urls_passes_through(run, tmp_path, formats):
    books = [{"text": "A book."}, {"text": "Another."}]
    pages = [{"text": "One page", "url": PAGE}, {"text": "The page again", "url": PAGE + "#a"}]
    for name, rows, format in zip(["books", "pages"], [books, pages], formats.split(), strict=True):
        if format == "csv":
            (tmp_path / name).mkdir()
            (tmp_path / name / "a.csv").write_text("text\nA book.\nAnother.\n")
        else:
            dedup.write(rows, name, format=format)
    assert run("url books pages -o out -q --summary s.json") == (0, "")
    [step] = json.loads((tmp_path / "s.json").read_text())["steps"]
    assert (step["documents_removed"], step["bytes_in"], step["bytes_kept"]) == (1, 37, 23)


def test_a_jobs_column_is_not_for_a_step_on_urls(run):
    save(
        pa.table({"body": ["a", "b", "b"], "url": [PAGE, PAGE, None], "link": [PAGE] * 3}), "pages"
    )
    assert run("run pages -o out -q --column body --step exact --step url") == (0, "")
    assert load("out")["body"].to_pylist() == ["a"]
    assert run("url pages -o links -q --column link") == (0, "")
    assert len(load("links")) == 1
    assert "There is no column 'url'" in run("url in --dry-run")[1]
