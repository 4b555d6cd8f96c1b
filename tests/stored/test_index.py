import json
import pickle
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pytest

import daskdedup.dataframe as dedup
from _daskdedup.keys.rows import sort_rows
from daskdedup.errors import DataError, OptionError, OutputError
from daskdedup.files.commit.markers import MARKER
from daskdedup.files.storage.location import locate
from daskdedup.methods.core.documents import Documents
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.exact import Exact
from daskdedup.methods.minhash import MinHash
from daskdedup.methods.sentences import Sentences
from daskdedup.stored.index import Index
from daskdedup.stored.index_writer import IndexWriter, index_folder
from support import jobs
from support.files import commit
from support.texts import INDEXED as OLD

NEW = "A goat ate the posters. Then it started on the paste. The circus opened all the same."


def minhash(language=None, **settings):
    return MinHash.compatible({"num_buckets": 2}, language=language, **settings)


def sentences(language=None, **settings):
    return Sentences.compatible(language=language, **settings)


DATA = Path(__file__).parent / "data"
VERSION_2 = {"minhash": {"threshold": 0.7, "num_buckets": 2}, "sentences": {}, "exact": {}}
METHODS = {"minhash": minhash(), "sentences": sentences(), "exact": Exact()}


def keys(method, *texts):
    """The sorted key rows of each bucket, up to their documents."""
    documents = Documents.of(pa.array(texts, pa.large_string()))
    rows = getattr(method, "algorithm", method).sign(documents)
    return [sort_rows(each[:, : method.indexed.layout.hash_columns + 1]) for each in rows]


def open_index(url, method, **options):
    return Index.open(locate(url), method, **options)


def save(url, method, **options):
    writer = IndexWriter(index_folder(locate(url), **options), method)
    worker = pickle.loads(pickle.dumps(writer))
    buckets = enumerate(keys(method, OLD, OLD))
    entries = (entry for bucket, rows in buckets for entry in worker.write_keys(bucket, 0, rows))
    commit(writer.folder, lambda: writer.finish(entries, "digest", 2))
    return url


def knows(index, method, text):
    return {
        bool(found)
        for bucket, rows in enumerate(keys(method, text))
        for found in index.holders(bucket, rows[:, :-1].copy())
    }


@pytest.mark.parametrize("method", [*METHODS.values(), minhash(precision=32)], ids=lambda m: m.name)
@pytest.mark.parametrize("store", ["", "memory://"])
def test_an_index_knows_its_own_text_and_no_other(method, store, tmp_path):
    url = save(f"{store}{tmp_path}/index", method)
    index = pickle.loads(pickle.dumps(open_index(url, method)))
    assert index.digest == "digest"
    assert (knows(index, method, OLD), knows(index, method, NEW)) == ({True}, {False})


@pytest.mark.parametrize("name", METHODS)
def test_an_index_of_format_version_1_opens(name):
    """These files stand for the indexes that users keep. Never write them again."""
    index = open_index(DATA / "version-1" / name, METHODS[name])
    assert (knows(index, METHODS[name], OLD), knows(index, METHODS[name], NEW)) == ({True}, {False})


@pytest.mark.parametrize("name", METHODS)
def test_an_index_of_format_version_2_opens_and_names_its_match(name, tmp_path):
    """These files too stand for the indexes that users keep."""
    docs = dedup.read(jobs.save(jobs.table_of([NEW, OLD]), tmp_path / "in"))
    job = getattr(dedup, name)(docs, index=DATA / "version-2" / name, **VERSION_2[name])
    dedup.write(job, removed=tmp_path / "gone", explain=True)
    assert jobs.load(tmp_path / "gone")["dedup_match"].to_pylist() == ["tide"]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", METHODS)
def test_a_job_takes_its_settings_from_an_old_index(run, name, version):
    jobs.save(jobs.table_of([NEW, OLD]), "new")
    assert run(f"{name} new -o out -q --index {DATA}/version-{version}/{name}") == (0, "")
    assert jobs.load("out")["text"].to_pylist() == [NEW]


@pytest.mark.parametrize("size", [0, 2**28], ids=["when it is read", "when it is opened"])
def test_a_changed_byte_in_any_file_is_refused(tmp_path, monkeypatch, size):
    monkeypatch.setattr(Index, "open", partial(Index.open, verified_bytes=size))
    texts = [OLD, OLD.upper()]  # it takes a copy and a near-copy to read every file
    docs = dedup.read(jobs.save(jobs.table_of(texts), tmp_path / "in"))
    folder = shutil.copytree(DATA / "version-2/minhash", tmp_path / "index")
    for file in folder.rglob("*.*"):
        data = bytearray(original := file.read_bytes())
        data[original.find(b'"seed": 1') + 8 if file.suffix == ".json" else 5] ^= 2
        file.write_bytes(data)
        with pytest.raises(DataError, match=f"{file.name} is damaged"):
            dedup.write(
                dedup.minhash(docs, index=folder, expect_overlap=True, **VERSION_2["minhash"])
            )
        file.write_bytes(original)


@pytest.mark.parametrize(
    "harm",
    [
        {"files": []},
        {
            "files": [
                {"name": "index/bucket_000/part-00000.minhash.index", "bucket": "0", "size": 64}
            ]
        },
        {"configuration": []},
        {"configuration": {}},
        {"versions": {"spacy": 3}},
        {"digest": None},
        {"format_version": 0},
        {"format_version": 2},
    ],
    ids=lambda harm: str(harm)[:30],
)
def test_a_manifest_of_version_1_with_wrong_fields_is_refused(tmp_path, harm):
    file = shutil.copytree(DATA / "version-1/minhash", tmp_path / "i") / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | harm))
    with pytest.raises(DataError, match=r"manifest\.json is damaged"):
        open_index(file.parent, minhash())


def test_another_dictionary_is_refused_unless_the_index_is_trusted(tmp_path, monkeypatch):
    folder = save(tmp_path / "i", minhash("jpn_Jpan"))
    real = MinHash.fingerprint
    monkeypatch.setattr(MinHash, "fingerprint", lambda m: real(m) | {"sudachidict_core": "1"})
    with pytest.raises(OptionError, match=r"another dictionary.*sudachidict_core 20"):
        open_index(folder, minhash("jpn_Jpan"))
    open_index(folder, minhash("jpn_Jpan"), trusted=True)


@pytest.mark.parametrize(
    ("made", "used", "difference"),
    [
        (minhash(), minhash(seed=2), "seed=1, not 2"),
        (minhash(), minhash(n_grams=4, hash_fc="sha1"), "n_grams=5, not 4; hash_fc='xxhash', not"),
        (minhash(), minhash(norm_numbers=False), "norm_numbers=True, not False"),
        (minhash(), minhash("deu"), "language='eng', not 'deu'"),
        (minhash(), sentences(), "the method minhash, not sentences"),
        (sentences(), sentences(split_sentences=False), "split_sentences=True, not False"),
        (Exact(), Exact.of(normalize=True), "normalize=False, not True"),
    ],
)
def test_other_settings_are_refused_by_name(made, used, difference, tmp_path):
    with pytest.raises(OptionError, match=difference):
        open_index(save(tmp_path / "i", made), used)


@pytest.mark.parametrize(
    ("made", "used"),
    [
        (minhash(), minhash("eng_Latn")),
        (sentences(), sentences(min_doc_words=1, only_dedup_in_index=False)),
        (sentences(split_sentences=False), sentences("deu", split_sentences=False)),
    ],
)
def test_settings_that_change_no_key_may_differ(made, used, tmp_path):
    assert open_index(save(tmp_path / "i", made), used).digest == "digest"


def test_a_language_column_is_a_setting(tmp_path):
    mixed = replace(minhash(), usage=Usage(labelled=True))
    folder = save(tmp_path / "i", mixed)
    assert open_index(folder, mixed).digest == "digest"
    with pytest.raises(OptionError, match="language='from a column', not 'eng'"):
        open_index(folder, minhash())


def newer(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format_version": 4}))


PART = "index/part-00000.exact.index"


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda folder: (folder / PART).unlink(), f"{PART} is missing"),
        (lambda folder: (folder / PART).write_bytes(b""), f"{PART} has 0 of 16 bytes"),
        (lambda folder: (folder / MARKER).touch(), "is unfinished"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "manifest.json is damaged"),
        (lambda folder: (folder / "manifest.json").unlink(), "is not an index for exact"),
        (newer, "format version 4.*Upgrade"),
        (shutil.rmtree, "There is no index at"),
    ],
)
def test_a_damaged_index_is_refused_even_with_trust(harm, message, tmp_path):
    harm(save(tmp_path / "i", Exact()))
    with pytest.raises(DataError, match=message):
        open_index(tmp_path / "i", Exact(), trusted=True)


@pytest.mark.parametrize("method", [minhash(), sentences()], ids=lambda method: method.name)
def test_files_without_a_manifest_need_trust(method, tmp_path):
    folder = save(tmp_path / "i", method) / "index"
    with pytest.raises(OptionError, match="--trust-index"):
        open_index(folder, method)
    index = open_index(folder, method, trusted=True)
    assert (index.digest, knows(index, method, OLD)) == (None, {True})


def test_trust_does_not_cover_what_the_files_contradict(tmp_path):
    folder = save(tmp_path / "i", minhash()) / "index"
    with pytest.raises(OptionError, match=r"2 buckets.*num_buckets is 3"):
        open_index(folder, minhash(num_buckets=3), trusted=True)
    with pytest.raises(DataError, match="made with other settings"):
        open_index(folder, minhash(hashes_per_bucket=5), trusted=True)


def test_an_index_is_replaced_only_when_asked_and_leaves_no_stale_file(tmp_path):
    folder = save(tmp_path / "i", minhash())
    with pytest.raises(OutputError, match="--overwrite"):
        save(folder, Exact())
    save(folder, Exact(), overwrite=True)
    assert not list(folder.rglob("bucket*"))
    assert knows(open_index(folder, Exact()), Exact(), OLD) == {True}


@pytest.mark.parametrize("name", ["manifest.json", "data.parquet", "index/notes.txt"])
def test_overwrite_spares_a_folder_that_is_no_index(name, tmp_path):
    file = tmp_path / "i" / name
    file.parent.mkdir(parents=True)
    file.write_text("{}")
    with pytest.raises(OutputError, match=name):
        save(tmp_path / "i", Exact(), overwrite=True)
    assert file.read_text() == "{}"


def test_an_aborted_run_leaves_the_earlier_index(tmp_path):
    writer = IndexWriter(index_folder(locate(save(tmp_path / "i", Exact())), True), Exact())

    def work():
        writer.write_keys(0, 0, keys(Exact(), NEW)[0])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        commit(writer.folder, work)
    assert knows(open_index(tmp_path / "i", Exact()), Exact(), OLD) == {True}
    assert [path.name for path in tmp_path.iterdir()] == ["i"]
