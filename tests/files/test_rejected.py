"""`--rejected`: what cannot be read is set aside, and every record is in exactly one folder."""

import errno
import gzip
import json
import re
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from hypothesis import given, settings
from hypothesis import strategies as st

import daskdedup as dedup
from daskdedup.errors import DataError, DedupError, OptionError, OutputError
from support.files import names_in, put
from support.sizes import file_sizes
from support.wet import wet

MARK = re.compile(rb"<\d+>")  # each record has one of its own
# For each suffix: how records make a file, a good record, and bad ones.
KINDS = {
    "jsonl": (
        b"".join,
        b'{"id": "%b", "text": "%b"}\n',
        [
            b'{"id": "%b", "text": "%b\n',
            b'{"id": "%b", "text": "%b\xe9"}\n',
            b'["%b", "%b"]\n',
            b'{"id": "%b", "text": "%b\\q"}\r\n',
        ],
    ),
    "json": (
        lambda records: b"[" + b",".join(records) + b"]",
        b'{"id": "%b", "text": "%b"}',
        [b'{"id": "%b", "text": "%b\xe9"}', b'{"id": "%b", "text": "%b\\q"}'],
    ),
    "csv": (
        lambda records: b"id,text\n" + b"".join(records),
        b'%b,"%b"\r\n',
        [b"%b%b\n", b"%b,%b,more\n", b"%b,%b\xe9\n", b'%b,"%b"x\n', b'%b,"%b\n'],
    ),
    "wet": (lambda records: b"".join(wet(records)), b"%b%b", [b"%b%b\xe9"]),
}
RECORDS = st.lists(st.tuples(st.sampled_from([b"a", b"b"]), st.integers(-6, 4)), max_size=6)
FILES = st.tuples(st.sampled_from(list(KINDS)), RECORDS, st.sampled_from(["", "", ".gz", "cut"]))


def folders(tmp_path):
    return {name: tmp_path / name for name in ("output", "removed", "rejected")}


def reasons_in(folder):
    lines = (line for path in sorted(folder.glob("reasons-*")) for line in path.open())
    return list(map(json.loads, lines))


def jsonl(count, start=0):
    return b"".join(b'{"text": "text %d"}\n' % i for i in range(start, start + count))


@settings(max_examples=30)
@given(st.lists(FILES, max_size=3), st.sampled_from([40, 2**20]), st.sampled_from([None, "arrow"]))
def test_every_record_is_in_exactly_one_folder(tmp_path_factory, files, size, format):
    tmp = tmp_path_factory.mktemp("job")
    contents, good, bad = {}, {b"<0>"}, set()
    put(tmp / "in/good.jsonl", '{"id": "<0>", "text": "a"}')
    for number, (suffix, records, codec) in enumerate(files):
        join, whole, broken = KINDS[suffix]
        made = []
        for text, fault in records:
            mark = b"<%d>" % (len(good) + len(bad))
            (bad if fault >= 0 or codec == "cut" else good).add(mark)
            made.append((broken[fault % len(broken)] if fault >= 0 else whole) % (mark, text))
        data = content = join(made)
        if codec:
            data = gzip.compress(content)[: -4 if codec == "cut" else None]
        contents[data] = content
        put(tmp / f"in/{number}.{suffix}{'.gz' * bool(codec)}", data)
    with file_sizes(batch_bytes=size, span_bytes=size, partition_bytes=size):
        summary = dedup.Job(tmp / "in", "exact", format=format, **folders(tmp)).run()

    def marks(folder):
        found = Counter()
        for path in (tmp / folder).rglob("*.*"):
            data = b"" if path.name.startswith("reasons") else path.read_bytes()
            if path.suffix == ".gz":
                data = contents[data] if folder == "rejected" else gzip.decompress(data)
            found.update(MARK.findall(data))
        return found

    assert marks("output") + marks("removed") == Counter(good)
    assert marks("rejected") == Counter(bad)
    assert summary["documents_in"] == len(good)
    counted = summary["records_rejected"] + summary["files_rejected"]
    assert counted == len(reasons_in(tmp / "rejected"))


def test_a_broken_line_names_the_option_and_is_then_set_aside(run, tmp_path):
    put(tmp_path / "a.jsonl", jsonl(3) + b'{"text": "cut\n' + jsonl(3))
    status, printed = run("minhash a.jsonl -o out")
    assert status and "line 4" in printed and printed.count("--rejected") == 1
    status, printed = run("minhash a.jsonl -o out --rejected bad")
    assert status == 0 and "1  more record rejected as unreadable" in printed
    assert (tmp_path / "bad/unreadable-records/a.jsonl").read_bytes() == b'{"text": "cut\n'
    [entry] = reasons_in(tmp_path / "bad")
    assert "not a valid JSON object" in entry["reason"] and "--rejected" not in entry["reason"]
    expected = {"place": "line 4", "copy": "unreadable-records/a.jsonl", "offset": 0, "bytes": 14}
    assert entry.items() >= expected.items()


def test_one_file_in_another_encoding_is_set_aside_whole(tmp_path, scheduler):
    for name, data in {"a.txt": b"a", "b.txt": b"a", "deep/c.txt": b"\xe9"}.items():
        put(tmp_path / "in" / name, data)
    with pytest.raises(DataError, match="--rejected"):
        dedup.Job(tmp_path / "in", "exact", input_format="text").run()
    job = dedup.Job(
        tmp_path / "in", "exact", input_format="text", overwrite=True, **folders(tmp_path)
    )
    assert job.run()["files_rejected"] == job.run()["files_rejected"] == 1
    assert [names_in(each) for each in folders(tmp_path).values()] == [
        ["a.txt"],
        ["b.txt"],
        ["reasons-00000.jsonl", "unreadable-files/deep/c.txt"],
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_line_that_is_not_in_the_encoding_keeps_its_bytes(tmp_path, encoding):
    source = put(tmp_path / "a.txt", b"a\n\xe9\x81\r\nb\n")
    dedup.Job(
        source,
        input_format="lines",
        encoding=encoding,
        output=tmp_path / "out",
        rejected=tmp_path / "bad",
    ).run()
    assert (tmp_path / "out/a.txt").read_bytes() == b"a\nb\n"
    assert (tmp_path / "bad/unreadable-records/a.txt").read_bytes() == b"\xe9\x81\r\n"


@pytest.mark.parametrize("options", [{}, {"shard_size": 9}])
def test_damage_in_a_column_that_no_step_reads_takes_out_the_whole_file(tmp_path, options):
    notes = pa.array([b"", b"\xff"]).view(pa.string())
    source = put(tmp_path / "in/a.parquet", {"text": ["a", "b"], "note": notes}, row_group_size=1)
    put(tmp_path / "in/b.parquet", {"text": ["a"], "note": [""]})
    put(tmp_path / "in/c.parquet", "no footer")
    with file_sizes(partition_rows=1):
        summary = dedup.Job(tmp_path / "in", "exact", **folders(tmp_path), **options).run()
    assert pq.read_table(tmp_path / "output")["text"].to_pylist() == ["a"]
    assert (summary["files_in"], summary["files_rejected"]) == (1, 2)
    assert (tmp_path / "rejected/unreadable-files/a.parquet").read_bytes() == source.read_bytes()


def test_a_conversion_rejects_the_odd_records_and_drops_no_field(tmp_path):
    odd = b'{"text": "odd", "n": "one"}\n{"text": "mixed", "list": [1, "a"]}\n'
    usual = b'{"text": "a", "n": 1, "rare": true}\n' + b'{"text": "b", "n": 2}\n' * 4
    source = put(tmp_path / "a.jsonl", odd + usual)
    dedup.Job(source, "exact", format="parquet", **folders(tmp_path)).run()
    kept = pq.read_table(tmp_path / "output").to_pydict()
    assert kept == {"text": ["a", "b"], "n": [1, 2], "rare": [True, None]}
    assert (tmp_path / "rejected/unreadable-records/a.jsonl").read_bytes() == odd


def test_a_first_record_of_another_type_is_the_one_that_is_rejected(tmp_path):
    source = put(tmp_path / "a.jsonl", b'{"text": 5}\n' + jsonl(5))
    with file_sizes(batch_rows=1):
        assert dedup.Job(source, "exact", **folders(tmp_path)).run()["documents_out"] == 5


@pytest.mark.parametrize(("broken", "stops"), [(100, False), (102, True), (10_001, True)])
def test_over_a_hundredth_of_a_large_input_stops_the_job(tmp_path, broken, stops):
    job = dedup.Job(
        put(tmp_path / "a.jsonl", jsonl(10_000) + b"{\n" * broken), "exact", **folders(tmp_path)
    )
    if stops:
        with pytest.raises(DedupError, match=r"likely a wrong option.*line 10001"):
            job.run()
        assert names_in(tmp_path) == ["a.jsonl"]
    else:
        assert job.run()["records_rejected"] == broken


def test_files_count_towards_that_share_and_something_must_be_left(tmp_path):
    put(tmp_path / "in/a.jsonl", jsonl(10_000))
    put(tmp_path / "in/b.jsonl", jsonl(500).decode().encode("utf-16"))
    for source in (tmp_path / "in", put(tmp_path / "c.jsonl", "{\n")):
        with pytest.raises(DedupError, match="likely a wrong option"):
            dedup.Job(source, "exact", **folders(tmp_path)).run()


@pytest.mark.parametrize("error", [OSError("reset"), OSError(errno.EIO, "I/O"), ValueError("503")])
@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.parquet", "a.arrow", "a.csv"])
def test_a_failure_of_the_store_is_never_a_rejection(tmp_path, monkeypatch, name, error):
    source = put(tmp_path / "a.csv", "text\na\n")
    if name != "a.csv":
        format, _, codec = name[2:].partition(".")
        options = {"format": format, "compression": "gzip" if codec else None}
        dedup.Job(source, output=tmp_path / "made", **options).run()
        source = tmp_path / "made" / name
    url, store = f"memory://{tmp_path.name}", MemoryFileSystem()
    store.pipe({f"{url}/{name}": source.read_bytes(), f"{url}/b.csv": b"text\nb\n"})
    read, failures = MemoryFileSystem.cat_file, [error]

    def cat_file(self, path, *args, **keywords):
        if path.endswith(name) and failures:  # only once, so that a copy of the file would succeed
            raise failures.pop()
        return read(self, path, *args, **keywords)

    with file_sizes(small_file_bytes=0, ahead_file_bytes=0):
        job = dedup.Job(url, "exact", **folders(tmp_path))
        monkeypatch.setattr(MemoryFileSystem, "cat_file", cat_file)
        for attempt in (job.run, lambda: dedup.Job(url, "exact", **folders(tmp_path))):
            failures[:] = [error]
            with pytest.raises(DataError, match="Check your access") as raised:
                attempt()
            assert "--rejected" not in str(raised.value)
    store.rm(url, recursive=True)


def test_a_file_that_changes_is_no_rejection_either(tmp_path):
    put(tmp_path / "in/b.jsonl", jsonl(1))
    source = put(tmp_path / "in/a.jsonl", jsonl(2))
    job = dedup.Job(tmp_path / "in", "exact", **folders(tmp_path))
    source.write_text("{")
    with pytest.raises(DataError, match="has changed"):
        job.run()


def test_the_folder_is_guarded_and_replaced_as_the_others_are(tmp_path):
    source = put(tmp_path / "in/a.jsonl", jsonl(1) + b"{\n")
    with pytest.raises(OutputError, match="lies within"):
        dedup.Job(source.parent, rejected=tmp_path / "in/bad").run()
    with pytest.raises(OptionError, match="straight from files"):
        dedup.Job([{"text": "a"}], rejected=tmp_path / "bad").run()
    assert dedup.Job(source, rejected=tmp_path / "bad", dry_run=True).run()["records_rejected"] == 1
    assert not (tmp_path / "bad").exists()
    dedup.Job(source, rejected=tmp_path / "bad").run()
    put(source, jsonl(1))
    assert dedup.Job(source, rejected=tmp_path / "bad", overwrite=True).run()["files_rejected"] == 0
    assert names_in(tmp_path / "bad") == []


def test_write_takes_it_for_a_frame_from_files(tmp_path):
    frame = dedup.read(put(tmp_path / "a.csv", b"id,text\n" + b"1,a\n" * 200 + b"2\n"))
    summary = dedup.write(dedup.exact(frame), tmp_path / "out", rejected=tmp_path / "bad")
    assert (summary["documents_out"], summary["records_rejected"]) == (1, 1)
