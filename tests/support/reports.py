"""Runs a job with a report, and reads the page as a tree."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import daskdedup.dataframe as dedup
from support.jobs import save, table_of


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()
        self.handle_data, self.handle_endtag = self.tree.data, self.tree.end

    def handle_starttag(self, tag, attributes):
        self.tree.start(tag, dict(attributes))
        if tag in ("meta", "br"):
            self.tree.end(tag)


def parse(path):
    parser = _Parser()
    parser.feed(path.read_text("utf-8"))
    return parser.tree.close()


def report(folder, texts, job, files=1, **columns):
    """The page for `job(frame)`. It is saved as `folder/report.html`."""
    frame = dedup.read_parquet(save(table_of(texts, **columns), folder / "in", files))
    dedup.write(job(frame), folder / "out", report=folder / "report.html")
    return parse(folder / "report.html")


def find(element, name):
    """The elements of a tag or a class."""
    return [each for each in element.iter() if name in (each.tag, *each.get("class", "").split())]


def texts(element, name):
    return ["".join(each.itertext()) for each in find(element, name)]


def words(element):
    return " ".join("".join(element.itertext()).split())
