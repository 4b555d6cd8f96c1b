import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from _daskdedup.keys.rows import sort_rows
from daskdedup.errors import DataError, OptionError, OutputError
from daskdedup.files.markers import MARKER
from daskdedup.methods.documents import Documents
from daskdedup.methods.exact import Exact
from daskdedup.methods.minhash import MinHash
from daskdedup.methods.sentences import Sentences
from daskdedup.stored.index import Index, IndexWriter
from support.files import commit

OLD = "The tide came in at dusk. It lifted the boats off the mud. Nobody was there to see it."
NEW = "A goat ate the posters. Then it started on the paste. The circus opened all the same."


def minhash(language=None, **settings):
    return MinHash.reference({"num_buckets": 2}, language=language, **settings)


def sentences(language=None, **settings):
    return Sentences.reference(language=language, **settings)


METHODS = {"minhash": minhash(), "sentences": sentences(), "exact": Exact()}


def hashes(method, *texts):
    """The sorted hashes for each bucket."""
    keys = method.sign(Documents.of(pa.array(texts, pa.large_string())))
    return [sort_rows(rows[:, : method.hash_words]) for rows in keys]


def save(url, method, parts=None, **options):
    writer = IndexWriter(url, method, **options)
    worker = pickle.loads(pickle.dumps(writer))
    parts = parts or [[rows] for rows in hashes(method, OLD, OLD)]
    entries = (
        worker.write(bucket, part, rows)
        for bucket, ranges in enumerate(parts)
        for part, rows in enumerate(ranges)
    )
    commit(writer.folder, lambda: writer.finish(entries, "digest", 2))
    return url


def knows(index, method, text):
    return {
        bool(found)
        for bucket, rows in enumerate(hashes(method, text))
        for found in index.contains(bucket, rows)
    }


@pytest.mark.parametrize("method", [*METHODS.values(), minhash(precision=32)], ids=lambda m: m.name)
@pytest.mark.parametrize("store", ["", "memory://"])
def test_an_index_knows_its_own_text_and_no_other(method, store, tmp_path):
    url = save(f"{store}{tmp_path}/index", method)
    index = pickle.loads(pickle.dumps(Index.open(url, method)))
    assert index.digest == "digest"
    assert (knows(index, method, OLD), knows(index, method, NEW)) == ({True}, {False})


@pytest.mark.parametrize("name", METHODS)
def test_an_index_of_format_version_1_opens(name):
    """These files stand for the indexes that users keep. Never write them again."""
    index = Index.open(Path(__file__).parent / "data" / "version-1" / name, METHODS[name])
    assert (knows(index, METHODS[name], OLD), knows(index, METHODS[name], NEW)) == ({True}, {False})


def test_a_narrow_range_takes_few_requests_and_few_bytes(tmp_path, monkeypatch):
    keys = np.arange(0, 4_000_000, 2, dtype=np.uint64)[:, None]
    index = Index.open(save(tmp_path / "i", sentences(), [np.split(keys, 4)]), sentences())
    reads, read = [], type(index.location.fs).cat_file

    def counted(fs, path, start, end):
        reads.append((path, end - start))
        return read(fs, path, start, end)

    monkeypatch.setattr(type(index.location.fs), "cat_file", counted)
    wanted = np.arange(1_500_000, 1_501_000, dtype=np.uint64).repeat(2)[:, None]
    assert (index.contains(0, wanted) == (wanted[:, 0] % 2 == 0)).all()
    assert len({path for path, _ in reads}) == 1
    assert len(reads) < 20
    assert sum(size for _, size in reads) < keys.nbytes / 200


def test_empty_ranges_are_written_and_asked_for(tmp_path):
    empty = np.empty((0, 2), np.uint64)
    index = Index.open(save(tmp_path / "i", Exact(), [[empty]]), Exact())
    assert index.contains(0, empty).tolist() == []
    assert index.contains(0, np.zeros((1, 2), np.uint64)).tolist() == [False]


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
        Index.open(save(tmp_path / "i", made), used)


@pytest.mark.parametrize(
    ("made", "used"),
    [
        (minhash(), minhash("eng_Latn")),
        (sentences(), sentences(min_doc_words=1, only_dedup_in_index=False)),
        (sentences(split_sentences=False), sentences("deu", split_sentences=False)),
    ],
)
def test_settings_that_change_no_key_may_differ(made, used, tmp_path):
    assert Index.open(save(tmp_path / "i", made), used).digest == "digest"


def test_a_language_column_is_a_setting(tmp_path):
    mixed = minhash(language_column="language")
    folder = save(tmp_path / "i", mixed)
    assert Index.open(folder, mixed).digest == "digest"
    with pytest.raises(OptionError, match="language='from a column', not 'eng'"):
        Index.open(folder, minhash())


def newer(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format_version": 2}))


PART = "index/part-00000.exact.index"


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda folder: (folder / PART).unlink(), f"{PART} is missing"),
        (lambda folder: (folder / PART).write_bytes(b""), f"{PART} has 0 of 16 bytes"),
        (lambda folder: (folder / MARKER).touch(), "is unfinished"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "manifest.json is damaged"),
        (lambda folder: (folder / "manifest.json").unlink(), "is not an index for exact"),
        (newer, "format version 2.*Upgrade"),
        (shutil.rmtree, "There is no index at"),
    ],
)
def test_a_damaged_index_is_refused_even_with_trust(harm, message, tmp_path):
    harm(save(tmp_path / "i", Exact()))
    with pytest.raises(DataError, match=message):
        Index.open(tmp_path / "i", Exact(trust_index=True))


@pytest.mark.parametrize("method", [minhash(), sentences()], ids=lambda method: method.name)
def test_files_without_a_manifest_need_trust(method, tmp_path):
    folder = save(tmp_path / "i", method) / "index"
    with pytest.raises(OptionError, match="--trust-index"):
        Index.open(folder, method)
    index = Index.open(folder, replace(method, trust_index=True))
    assert (index.digest, knows(index, method, OLD)) == (None, {True})


def test_trust_does_not_cover_what_the_files_contradict(tmp_path):
    folder = save(tmp_path / "i", minhash()) / "index"
    with pytest.raises(OptionError, match=r"2 buckets.*num_buckets is 3"):
        Index.open(folder, minhash(num_buckets=3, trust_index=True))
    with pytest.raises(DataError, match="made with other settings"):
        Index.open(folder, minhash(hashes_per_bucket=5, trust_index=True))


def test_an_index_is_replaced_only_when_asked_and_leaves_no_stale_file(tmp_path):
    folder = save(tmp_path / "i", minhash())
    with pytest.raises(OutputError, match="--overwrite"):
        save(folder, Exact())
    save(folder, Exact(), overwrite=True)
    assert {path.name for path in folder.rglob("*")} == {"manifest.json", *PART.split("/")}


@pytest.mark.parametrize("name", ["manifest.json", "data.parquet", "index/notes.txt"])
def test_overwrite_spares_a_folder_that_is_no_index(name, tmp_path):
    file = tmp_path / "i" / name
    file.parent.mkdir(parents=True)
    file.write_text("{}")
    with pytest.raises(OutputError, match=name):
        save(tmp_path / "i", Exact(), overwrite=True)
    assert file.read_text() == "{}"


def test_an_aborted_run_leaves_the_earlier_index(tmp_path):
    writer = IndexWriter(save(tmp_path / "i", Exact()), Exact(), overwrite=True)

    def work():
        writer.write(0, 0, hashes(Exact(), NEW)[0])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        commit(writer.folder, work)
    assert knows(Index.open(tmp_path / "i", Exact()), Exact(), OLD) == {True}
    assert [path.name for path in tmp_path.iterdir()] == ["i"]
