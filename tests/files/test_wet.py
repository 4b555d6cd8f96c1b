import gzip

import pytest

import daskdedup as dedup
from daskdedup.errors import DataError, OptionError
from support.files import put
from support.sizes import file_sizes
from support.wet import texts_in, wet

TEXTS = ["é\r\n\r\nWARC/1.0\r\n", "two\n", "é\r\n\r\nWARC/1.0\r\n", ""]


@pytest.mark.parametrize("size", [8, 2**20])
def test_records_come_out_as_they_went_in(tmp_path, size):
    info, *pages = wet(TEXTS)
    source = put(tmp_path / "a.warc.wet.gz", b"".join(map(gzip.compress, [info, *pages])))
    with file_sizes(batch_bytes=size):
        dedup.Job(source, "exact", output=tmp_path / "out", removed=tmp_path / "gone").run()
    kept, gone = (tmp_path / folder / source.name for folder in ("out", "gone"))
    assert gzip.decompress(kept.read_bytes()) == b"".join([info, *pages[:2], pages[3]])
    assert gzip.decompress(gone.read_bytes()) == info + pages[2]
    assert texts_in(kept) == [*TEXTS[:2], ""]


def test_the_columns_are_the_text_and_three_headers(tmp_path):
    frame = dedup.read(put(tmp_path / "no-suffix", b"".join(wet(TEXTS)))).compute()
    assert list(frame.columns) == ["text", "url", "date", "id"] and list(frame.text) == TEXTS
    assert frame.url.iloc[1] == "https://example.com/1" and frame.id.is_unique
    assert frame.date.str.fullmatch(r"[\d-]+T[\d:.]+Z").all()


def test_an_edited_record_gets_its_new_length_and_digests(tmp_path):
    texts = [f"Home and about and contact us\nPage {i}." for i in range(3)]
    source = put(tmp_path / "a.wet", b"".join(wet(texts)))
    step = {"method": "lines", "preset": "data-juicer", "frequency_threshold": 2}
    dedup.Job(source, step, output=tmp_path / "out", compression="gzip", shard_size=9).run()
    assert texts_in(tmp_path / "out/part-00000.wet.gz") == ["Page 0.", "Page 1.", "Page 2."]


def test_joined_files_lose_no_record(tmp_path):
    source = put(tmp_path / "a.wet", b"".join(wet(["a"]) + wet(["b"])))
    dedup.Job(source, "exact", output=tmp_path / "out").run()
    assert (tmp_path / "out/a.wet").read_bytes() == source.read_bytes()


@pytest.mark.parametrize(
    ("damage", "error"),
    [
        (lambda data: data[:-9], "record 3 does not"),
        (lambda data: data.replace(b"two", b"three"), "record 3 does not end where"),
        (lambda data: data + b"more", "record 4 does not start"),
        (lambda data: data.replace(b"two", b"tw\xff"), "record 3 is not UTF-8"),
        (lambda data: data.replace(b"conversion", b"response"), "has no plain text"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, error):
    source = put(tmp_path / "a.wet", damage(b"".join(wet(["one", "two"]))))
    with pytest.raises(DataError, match=error):
        dedup.Job(source, "exact", output=tmp_path / "out").run()


@pytest.mark.parametrize("options", [{"mark": True}, {"select": "text"}])
def test_other_columns_need_another_format(tmp_path, options):
    source = put(tmp_path / "a.wet", b"".join(wet(TEXTS)))
    with pytest.raises(OptionError, match="--format parquet"):
        dedup.Job(source, "exact", output=tmp_path / "out", **options).run()
    dedup.Job(source, "exact", output=tmp_path / "out", format="jsonl", **options).run()
    assert len(dedup.read(tmp_path / "out").compute()) == 3 + ("mark" in options)
