"""Fuzz what we parse. Any input must be read right, or refused with an error of ours.

Usage: make fuzz, or python checks/fuzz_parsers.py TARGET FOLDER [LIBFUZZER_OPTION...]

FOLDER keeps the inputs that reached new code. One that fails is saved beside it.
"""

import csv
import gc
import json
import shutil
import sys
import tempfile
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path
from types import FunctionType

import atheris
import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from _daskdedup.csv.rows import Trait
from _daskdedup.json import scanner
from daskdedup import DedupError, Job, methods
from daskdedup.cli import daskdedup
from daskdedup.files.formats import Origin, named
from daskdedup.files.formats.csv_rows import CsvRows, Dialect
from daskdedup.files.formats.json_decode import Slices
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.storage.location import locate
from daskdedup.methods.url import canonical, hosts
from daskdedup.stored.index import Index

RECORDS = [
    rb'{"text": "caf\u00e9 \ud83d\ude00\n", "n": -1.5e3, "m": {"a": [true, null, NaN]}}',
    b'\xef\xbb\xbf{"content":"a","n":12345678901234567890}\r\n\n{"text":"b","m":{}}\n',
]
TABLES = [b'text,n\r\n"a ""b""\nc",1\r\nd,\r\nd,2', b"A title\n\nn;text\n1;a\n2;a\n"]
STEPS = ["exact", {"method": "lines", "frequency_threshold": 1}]
VALUES = [b"null", b"true", b"-1", b"1e99", b"18446744073709551616", b'""', b'"../x"', b"[]", b"{}"]
TEXTS = [f"The tide came in at {n % 6}. It lifted the boats. Then it went out." for n in range(9)]
PACKAGE = f"{Path(methods.__file__).parent.parent}/"
STORED = Path(__file__).resolve().parent.parent / "tests/stored/data/version-1"
STORED_OPTIONS = {
    "exact": {},
    "minhash": {"preset": "datatrove", "num_buckets": 2},
    "sentences": {"preset": "datatrove"},
}
BANDS = ["--num-buckets", "2", "--hashes-per-bucket", "2"]


def fuzz_scanner():
    """The kernels, against Python's json module."""

    def test(data):
        array = np.frombuffer(data, np.uint8)
        bounds = scanner.lines(array)[0]
        lines = scanner.gather(array, bounds)
        scanner.kinds(array, bounds), scanner.quote(lines), scanner.compact(lines)
        elements, used = scanner.elements(data)
        assert np.diff(elements).sum() + len(elements) <= used <= len(data)
        for line in (lines[row : row + 1] for row in range(len(lines))):
            try:
                expected = json.loads(line[0].as_py(), strict=False, object_pairs_hook=tuple)
            except (ValueError, RecursionError):
                expected = None
            try:
                array, whole = Slices.of(line)
                _, keys, values = scanner.children(array, whole)
                names, _ = scanner.unquote(array, keys, True), scanner.unquote(array, values, True)
            except scanner.InvalidText:
                assert expected is None
                continue
            if isinstance(expected, tuple | list):
                assert len(values) == len(expected)
                for value in values[:, np.newaxis]:
                    start, stop = value.T - whole[0, 0]
                    assert scanner.splice(line, start, stop, scanner.gather(array, value)) == line
            if isinstance(expected, tuple):
                mended = [key.encode("utf-16", "surrogatepass") for key, _ in expected]
                assert names.to_pylist() == [key.decode("utf-16", "replace") for key in mended]

    return test, RECORDS


def fuzz_jsonl():
    """A file through the reader and the writer, as records and as typed columns."""

    def test(data):
        Path("a.jsonl").write_bytes(data)
        for options in ({"records": ["text"], "rename": {"content": "text"}}, {}):
            with suppress(DedupError), open("b.jsonl", "wb") as stream:
                corpus = open_corpus("a.jsonl", **options)
                sink = named("jsonl").sink(stream, Origin("a", "a", schema=corpus.schema))
                for batch in corpus.partitions[0].read():
                    batch.table.validate(full=True)
                    sink.write(batch.table)
                stream.flush()
                if not options:
                    list(map(json.loads, Path("b.jsonl").read_bytes().splitlines()))

    return test, RECORDS


def copying(name, seeds, **options):
    """A test that reads, cuts and writes a file, with and without `rejected`."""

    def test(data):
        Path(name).write_bytes(data)
        for more in {}, {"rejected": "rejected"}:
            with suppress(DedupError):
                Job(name, STEPS, output="out", overwrite=True, **options, **more).run()

    return test, seeds


def fuzz_csv_rows():
    """The kernel, against Python's csv module on the rows that it takes for whole."""

    def test(data):
        found = CsvRows.scan(data, 0, 1, Dialect(",", True), True, 1000)
        for row in range(len(found)):
            text = data[slice(*found.bounds[row])]
            if (
                text.isascii()
                and text
                and b"\0" not in text
                and not found.having(Trait.BROKEN)[row]
            ):
                assert [found.cells_of(row)] == list(csv.reader([text.decode()]))

    return test, TABLES


def fuzz_csv():
    return copying("a.csv", TABLES)


def fuzz_lines():
    return copying(
        "a.txt", [b"\xef\xbb\xbfone\r\n\ntwo\none", "a\nb".encode("utf-16")], input_format="lines"
    )


def fuzz_field():
    return copying("a.json", [b'{"v": [1], "data": [%s], "n": {}}' % RECORDS[0]], field="data")


def fuzz_wet():
    record = b"WARC/1.0\r\nWARC-Type: %s\r\nContent-Length: 4\r\n\r\na\nb\n\r\n\r\n"
    return copying("a.wet", [record % b"warcinfo" + 2 * (record % b"conversion")])


def fuzz_url():
    def test(data):
        with suppress(UnicodeDecodeError):
            once = canonical(data.decode())
            hosts(pa.array([data.decode()], pa.large_string()))
            assert bool(once) == bool(data.decode().strip())

    return test, [
        b"https://me@www.b\xc3\xbccher.example:443/a/../%7e/index.html?b=%2B&utm_x=1#/top"
    ]


def files_in(folders):
    return [path for folder in folders for path in sorted(folder.rglob("*")) if path.is_file()]


def replacing(files, run):
    """A test whose first byte picks one of `files`, and whose other bytes replace its content."""
    intact = {path: path.read_bytes() for path in files}

    def test(data):
        path = files[data[0] % len(files) if data else 0]
        path.write_bytes(data[1:])
        with suppress(DedupError):
            run(path)
        path.write_bytes(intact[path])
        shutil.rmtree("out", ignore_errors=True)

    return test, [bytes([number]) + content for number, content in enumerate(intact.values())]


def old_indexes():
    """Those of format version 1, where no checksum keeps damage from the code behind it."""
    folders = [shutil.copytree(STORED / name, Path("old", name)) for name in STORED_OPTIONS]
    for folder in folders:
        use_index(folder)
        shutil.rmtree("out")
    return folders


def use_index(path):
    age, name = path.parts[:2]
    folder, options = Path(age, name), STORED_OPTIONS[name] if age == "old" else {}
    Index.open(locate(folder), methods.named(name).of(None, **options))
    Job("in.parquet", [{"method": name, "index": folder, **options}], output="out").run()


def fuzz_index():
    """Any file of an index, old or new."""
    pq.write_table(pa.table({"text": TEXTS[:4]}), "seen.parquet")
    for name in STORED_OPTIONS:
        Job("seen.parquet", [name], save_index=f"new/{name}").run()
    folders = [*old_indexes(), Path("new")]
    return replacing(files_in(folders), use_index)


def fuzz_manifest():
    """Any value in a manifest, which stays valid JSON."""
    places = []

    def collect(path, root, holder):
        for key in holder if isinstance(holder, dict) else range(min(len(holder), 2)):
            places.append((path, root, holder, key))
            if isinstance(holder[key], dict | list):
                collect(path, root, holder[key])

    for path in (folder / "manifest.json" for folder in old_indexes()):
        collect(path, *[json.loads(path.read_text())] * 2)

    def test(data):
        try:
            value = json.loads(data[1:])
        except (ValueError, RecursionError):
            return
        path, root, holder, key = places[data[0] % len(places)]
        intact, holder[key] = holder[key], value
        path.write_text(json.dumps(root))
        with suppress(DedupError):
            use_index(path)
        holder[key] = intact
        path.write_text(json.dumps(root))
        shutil.rmtree("out", ignore_errors=True)

    return test, [bytes([place]) + value for place in range(len(places)) for value in VALUES]


def fuzz_records():
    """The files between datatrove's stages, through the command that reads each."""
    command = partial(daskdedup, standalone_mode=False)
    saves = ["--save-cluster-id", "--save-cluster-size"]
    loads = ["--load-cluster-ids", "--load-cluster-sizes"]
    readers = {
        "signed": ["buckets", "signed", *BANDS],
        "paired": ["cluster", "paired", *BANDS, *saves],
        "clustered": ["filter", "in.parquet", "--clusters", "clustered", *loads],
    }
    stages = [["signatures", "in.parquet", *BANDS], *readers.values()]
    for stage, folder in zip(stages, readers, strict=False):
        command([*stage, "-q", "-o", folder])
    files = files_in(map(Path, readers))
    return replacing(files, lambda path: command([*readers[path.parts[0]], "-q", "-o", "out"]))


def instrument():
    """atheris's import hook would miss a package that is installed as editable."""
    for each in gc.get_objects():
        if type(each) is FunctionType and each.__code__.co_filename.startswith(PACKAGE):
            atheris.instrument_func(each)


def main(target, folder, *options):
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    scratch = tempfile.mkdtemp(dir=folder.parent)  # libFuzzer exits without a clean-up
    with chdir(scratch), dask.config.set(scheduler="sync"):
        pq.write_table(pa.table({"text": TEXTS}), "in.parquet")
        test, seeds = globals()[f"fuzz_{target}"]()
        for number, seed in enumerate(seeds):
            (folder / f"seed-{number}").write_bytes(seed)
        instrument()
        fixed = ["-timeout=60", "-rss_limit_mb=4000", "-print_final_stats=1"]
        atheris.Setup(
            [__file__, str(folder), f"-artifact_prefix={folder}-", *fixed, *options], test
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
