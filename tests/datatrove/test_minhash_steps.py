import inspect
import os
import shutil
import struct

import pytest
from datatrove.data import Document
from datatrove.utils.word_tokenizers import WhitespaceTokenizer

from daskdedup.errors import DataError, FallbackWarning, OptionError
from support.pipelines import contents, ours, run_minhash, theirs
from support.reference import as_documents, minhash_config

SMALL = {"num_buckets": 3, "hashes_per_bucket": 2}
CONFIG = minhash_config(**SMALL)
TEXT = "The tide came in at dusk and lifted the boats off the mud."


def two_months(stages, months, folder, config, **options):
    """The first month starts an index, and the second is matched with it and adds to it."""
    index = f"{folder}/index"
    for name, corpus in zip(("first", "second"), months, strict=True):
        run = f"{folder}/{name}"
        run_minhash(
            stages, corpus, run, config, index_folder=index, create_index_name=name, **options
        )
    return [contents(f"{folder}/{name}") for name in ("first", "second", "index")]


@pytest.mark.parametrize(
    ("precision", "hash_fc", "options"),
    [
        (64, "xxhash", {"only_dedup_in_index": False}),
        (32, "xxhash", {"only_dedup_in_index": True}),
        (64, "sha1", {"only_dedup_in_index": True, "cluster": {}}),
        (32, "sha1", {"only_dedup_in_index": False, "cluster": {"ignore_index_matches": True}}),
    ],
)
def test_every_file_and_statistic_is_datatroves(precision, hash_fc, options, months, tmp_path):
    config = minhash_config(**SMALL, precision=precision, hash_fc=hash_fc)
    expected = two_months([theirs] * 5, months, tmp_path / "theirs", config, **options)
    assert two_months([ours] * 5, months, tmp_path / "ours", config, **options) == expected
    assert all(f"removed/0000{rank}.jsonl" in run for run in expected[:2] for rank in range(3))
    assert any(b"\xff" * 8 in data for name, data in expected[1].items() if "paired" in name)


@pytest.fixture(scope="module")
def expected(months, tmp_path_factory):
    """datatrove's run without an index."""
    return run_minhash([theirs] * 5, months[0], tmp_path_factory.mktemp("theirs"), CONFIG)


@pytest.mark.parametrize("stages", [[ours, theirs] * 3, [theirs, ours] * 3])
def test_stages_alternate_with_datatroves(stages, expected, months, tmp_path):
    assert contents(run_minhash(stages[:5], months[0], tmp_path, CONFIG)) == contents(expected)


@pytest.mark.parametrize("name", [name for name in vars(ours) if not name.endswith("Config")])
def test_steps_take_datatroves_arguments(name):
    def arguments(step):
        parameters = inspect.signature(step.__init__).parameters.values()
        return [(each.name, each.default) for each in parameters]

    assert getattr(ours, name).run is not getattr(theirs, name).run
    assert arguments(getattr(ours, name)) == arguments(getattr(theirs, name))


def signed(maker, folder, texts, **options):
    maker.MinhashDedupSignature(str(folder), CONFIG, **options).run(as_documents(texts))
    return contents(folder)


@pytest.mark.parametrize("language", ["zh", "deu_Latn"])
def test_language_codes_mean_what_they_do_in_datatrove(language, tmp_path):
    texts = ["今天 天气 很好，我们 去 公园 散步 吧。", "Das gibt's z.B. nur einmal, auf'm 3km-Weg."]
    files = [signed(m, tmp_path / str(id(m)), texts, language=language) for m in (ours, theirs)]
    assert files[0] == files[1]


def test_a_tokenizer_object_is_used(tmp_path):
    class Letters(WhitespaceTokenizer):
        def word_tokenize(self, text):
            return list(text)

    with pytest.warns(FallbackWarning):
        files = signed(ours, tmp_path / "a", ["blue whale"], language=Letters())
    assert files == signed(theirs, tmp_path / "b", ["blue whale"], language=Letters())
    assert all(files.values())


def test_a_task_without_signatures_writes_empty_files(tmp_path):
    assert signed(ours, tmp_path / "a", ["short"]) == signed(theirs, tmp_path / "b", ["short"])


def test_existing_signatures_are_only_sorted_when_asked(tmp_path):
    files = signed(ours, tmp_path, [TEXT, TEXT[::-1]])
    for name, data in files.items():
        (tmp_path / name).write_bytes(data[20:] + data[:20])
    assert signed(ours, tmp_path, ["not read"], skip_existing_sigs=True) == files


def test_a_lone_surrogate_names_its_document(tmp_path):
    with pytest.raises(DataError, match="Document '1' holds a lone surrogate"):
        signed(ours, tmp_path, [TEXT, "\ud800"])


def test_a_task_with_no_removal_gets_no_metadata_as_in_datatrove(tmp_path):
    (tmp_path / "000000.clusters").write_bytes(struct.pack("<2I", 0, 5))
    for maker in (ours, theirs):
        step = maker.MinhashDedupFilter(str(tmp_path), load_cluster_ids=True)
        assert list(step.run(as_documents([TEXT]))) == [Document(TEXT, "0")]


def test_metadata_that_was_not_saved_is_named(tmp_path):
    (tmp_path / "000000.remove").write_bytes(struct.pack("<I", 0))
    step = ours.MinhashDedupFilter(str(tmp_path), load_cluster_sizes=True)
    with pytest.raises(FileNotFoundError, match=r"000000\.sizes"):
        list(step.run(as_documents([TEXT])))


def test_a_rerun_does_not_match_its_own_index(expected, tmp_path):
    folders = f"{expected}/signed", f"{tmp_path}/paired", f"{tmp_path}/index"
    step = ours.MinhashDedupBuckets(*folders, CONFIG, create_index_name="january")
    for rank in [*range(6), *range(6)]:
        step.run(None, rank, 6)
    assert contents(tmp_path / "paired") == contents(expected / "paired")


def cut(count):
    return lambda path: os.truncate(path, path.stat().st_size - count)


def reverse(path):
    path.write_bytes(path.read_bytes()[::-1])


def pair(run):
    step = ours.MinhashDedupBuckets(f"{run}/signed", f"{run}/new", f"{run}/built", CONFIG)
    step.run(None, 0, 3)


def cluster(run):
    ours.MinhashDedupCluster(f"{run}/paired", f"{run}/new", CONFIG).run()


def remove(run):
    list(ours.MinhashDedupFilter(f"{run}/clustered", None, True).run(as_documents([TEXT] * 50)))


@pytest.mark.parametrize(
    ("stage", "name", "harm", "message"),
    [
        (pair, "signed/bucket_000/00001.minhash.sig", cut(3), "is truncated"),
        (pair, "signed/bucket_000/00001.minhash.sig", cut(20), "is truncated"),
        (pair, "signed/bucket_000/00001.minhash.sig", os.remove, "is missing"),
        (pair, "signed/bucket_000/00001.minhash.sig", reverse, "is not sorted"),
        (pair, "built/bucket_000/all.minhash.index", cut(3), "is truncated"),
        (pair, "built/bucket_000/all.minhash.index", reverse, "is not sorted"),
        (cluster, "paired/00001_01.dups", cut(4), "is truncated"),
        (remove, "clustered/000000.remove", cut(1), "is truncated"),
        (remove, "clustered/000000.remove", reverse, "is not sorted"),
        (remove, "clustered/000000.clusters", cut(4), "is truncated"),
    ],
)
def test_a_damaged_file_is_named_and_leaves_nothing(stage, name, harm, message, expected, tmp_path):
    run = shutil.copytree(expected, tmp_path / "run")
    harm(run / name)
    with pytest.raises(DataError, match=f"{name} {message}"):
        stage(run)
    assert not contents(run / "new")


def test_task_counts_that_cannot_work_are_refused(expected, tmp_path):
    step = ours.MinhashDedupBuckets(f"{expected}/signed", str(tmp_path), config=CONFIG)
    with pytest.raises(OptionError, match="divisible by num_buckets"):
        step.run(None, 0, 4)
    with pytest.raises(OptionError, match="too few to split"):
        step.run(None, 0, 3000)
    with pytest.raises(OptionError, match="tasks=1"):
        ours.MinhashDedupCluster(f"{expected}/paired", str(tmp_path), CONFIG).run(None, 0, 2)
