"""WET files as Common Crawl lays them out, written and read by another library than ours."""

import io

from warcio.archiveiterator import ArchiveIterator
from warcio.warcwriter import WARCWriter


def wet(texts, gzip=False):
    """The bytes of each record: one that describes the file, and then one for each text."""

    def written(make):
        writer = WARCWriter(stream := io.BytesIO(), gzip=gzip)
        writer.write_record(make(writer))
        return stream.getvalue()

    def page(number, text):
        data = io.BytesIO(text.encode() if isinstance(text, str) else text)
        url, kind = f"https://example.com/{number}", {"warc_content_type": "text/plain"}
        return written(lambda writer: writer.create_warc_record(url, "conversion", data, **kind))

    info = written(lambda writer: writer.create_warcinfo_record("a.wet", {"software": "tests"}))
    return [info, *(page(*each) for each in enumerate(texts))]


def texts_in(path):
    """The text of each page, once its digests have been checked."""
    with path.open("rb") as stream:
        records = ArchiveIterator(stream, check_digests="raise")
        return [r.content_stream().read().decode() for r in records if r.rec_type == "conversion"]
