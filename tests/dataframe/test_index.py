import json
from tempfile import TemporaryDirectory

import pytest
from click.testing import CliRunner

import daskdedup.dataframe as dedup
from daskdedup.cli import daskdedup
from daskdedup.errors import DataError, OptionError, OutputError
from daskdedup.stored.index_writer import IndexWriter
from support import reference
from support.jobs import load, presets, save, table_of
from support.pipelines import contents, month, theirs
from support.reference import as_documents, minhash_config
from support.sentence_reference import datatrove_config

pytestmark = pytest.mark.usefixtures("small_tasks")

OLD, NEW = ([text for text in month(number) if text] for number in range(2))
OPTIONS = {
    "minhash": {"num_buckets": 3, "hashes_per_bucket": 2},
    "sentences": {"n_sentences": 2, "min_doc_words": 10, "min_num_sentences": 2},
    "exact": {},
}
A = "The tide came in at dusk. It lifted the boats off the mud. Nobody was there to see it."
B = "A goat ate the posters. Then it started on the paste. The circus opened all the same."
C = "Snow closed the pass. The post went round by the lake. It came a week late, and wet."

methods = pytest.mark.parametrize("method", OPTIONS)


def frame(texts, folder):
    return dedup.read_parquet(save(table_of(texts), folder, files=3))


def index_of(texts, folder, method):
    dedup.write_index(
        frame(texts, f"{folder}-corpus"), folder, method, preset="datatrove", **OPTIONS[method]
    )
    return folder


def survivors(texts, folder, method, **options):
    """The text that is left of each row, by its id."""
    rows = getattr(presets, method)(frame(texts, folder), **OPTIONS[method], **options).compute()
    return dict(zip(rows["id"], rows["text"], strict=True))


def datatrove_index(texts, folder, method):
    signed = f"{folder}-signed"
    if method == "minhash":
        config = minhash_config(**OPTIONS[method])
        theirs.MinhashDedupSignature(signed, config).run(as_documents(texts))
        for bucket in range(3):
            theirs.MinhashBuildIndex(signed, str(folder), "old", config).run(None, bucket, 3)
    else:
        config = datatrove_config(**OPTIONS[method])
        theirs.SentenceDedupSignature(signed, config=config).run(as_documents(texts))
        theirs.SentenceDedupBuildIndex(signed, str(folder), "old", config).run()
    return folder


def datatrove_survivors(texts, method, index, index_only=False):
    with TemporaryDirectory() as work:
        signed, found, clustered = (f"{work}/{name}" for name in "abc")
        if method == "minhash":
            config = minhash_config(**OPTIONS[method])
            theirs.MinhashDedupSignature(signed, config).run(as_documents(texts))
            step = theirs.MinhashDedupBuckets(signed, found, str(index), config, index_only)
            for bucket in range(3):
                step.run(None, bucket, 3)
            theirs.MinhashDedupCluster(found, clustered, config).run()
            last = theirs.MinhashDedupFilter(clustered)
        else:
            config = datatrove_config(**OPTIONS[method], only_dedup_in_index=index_only)
            theirs.SentenceDedupSignature(signed, config=config).run(as_documents(texts))
            theirs.SentenceFindDedups(signed, found, str(index), config).run()
            last = theirs.SentenceDedupFilter(found, config)
        return {int(document.id): document.text for document in last.run(as_documents(texts))}


@pytest.fixture(scope="module")
def indexes(tmp_path_factory):
    """datatrove's own."""
    root = tmp_path_factory.mktemp("datatrove")
    return {name: datatrove_index(OLD, root / name, name) for name in ("minhash", "sentences")}


@pytest.fixture(scope="module")
def expected(indexes):
    found = {name: datatrove_survivors(NEW, name, index) for name, index in indexes.items()}
    fresh = {i: text for i, text in enumerate(NEW) if text not in OLD and text not in NEW[:i]}
    assert all(0 < len(left) < len(set(NEW)) for left in (*found.values(), fresh))
    return found | {"exact": fresh}


@methods
def test_an_index_decides_as_datatrove_does(method, expected, scheduler, tmp_path):
    index = index_of(OLD, tmp_path / "index", method)
    assert survivors(NEW, tmp_path / "new", method, index=index) == expected[method]


@methods
def test_a_saved_index_works_on_s3(method, expected, s3, tmp_path):
    index, options = f"{s3.bucket()}/index", {"storage_options": s3.options}
    old = getattr(presets, method)(frame(OLD, tmp_path / "old"), **OPTIONS[method])
    dedup.write(old, tmp_path / "clean", save_index=index, **options)
    assert survivors(NEW, tmp_path / "new", method, index=index, **options) == expected[method]


@methods
def test_several_indexes_act_as_one(method, expected, tmp_path):
    halves = [index_of(OLD[i::2], tmp_path / f"half-{i}", method) for i in range(2)]
    assert survivors(NEW, tmp_path / "new", method, index=halves) == expected[method]


def test_marks_against_an_index_are_datatroves(tmp_path):
    options = {"index": index_of(OLD, tmp_path / "index", "minhash"), **OPTIONS["minhash"]}
    rows = presets.minhash(frame(NEW, tmp_path / "new"), mark=True, **options).compute()
    marks = tuple(list(rows[f"minhash_{name}"]) for name in ("keep", "cluster_id", "cluster_size"))
    assert marks == reference.minhash(NEW, index=OLD, **OPTIONS["minhash"])


@pytest.mark.parametrize("method", ["minhash", "sentences"])
def test_indexes_pass_between_datatrove_and_us(method, indexes, expected, tmp_path):
    ours = index_of(OLD, tmp_path / "index", method)
    assert datatrove_survivors(NEW, method, ours / "index") == expected[method]
    with pytest.raises(OptionError, match="--trust-index"):
        survivors(NEW, tmp_path / "new", method, index=indexes[method])
    trusted = survivors(NEW, tmp_path / "new", method, index=indexes[method], trust_index=True)
    assert trusted == expected[method]


@methods
def test_copies_within_the_new_data_go_too_unless_index_only(method, tmp_path):
    index = index_of([A], tmp_path / "index", method)
    assert survivors([A, B, B], tmp_path / "new", method, index=index) == {1: B}
    only = survivors([A, A, A, B, B], tmp_path / "more", method, index=index, index_only=True)
    assert only == {3: B, 4: B}


def test_index_only_on_sentences_is_datatroves(indexes, tmp_path):
    options = {"index": indexes["sentences"], "trust_index": True, "index_only": True}
    expected = datatrove_survivors(NEW, "sentences", indexes["sentences"], index_only=True)
    assert survivors(NEW, tmp_path, "sentences", **options) == expected


def test_a_whole_cluster_goes_when_one_member_matches_the_index(tmp_path):
    options = {"num_buckets": 100, "hashes_per_bucket": 1}  # any shared passage links two texts
    dedup.write_index(
        frame([A], tmp_path / "old"), tmp_path / "index", preset="datatrove", **options
    )
    new = frame([f"{A} {B}", f"{B} {C}", C], tmp_path / "new")
    options["index"] = tmp_path / "index"
    assert list(presets.minhash(new, index_only=True, **options).compute()["id"]) == [1, 2]
    assert len(presets.minhash(new, **options).compute()) == 0


def test_an_index_finds_no_passage_within_a_page(tmp_path):
    dedup.write_index(frame([A], tmp_path / "old"), tmp_path / "index")
    page = frame([" ".join([A, *NEW[:5]])], tmp_path / "new")
    assert len(dedup.minhash(page, index=tmp_path / "index").compute()) == 1


def command(*arguments):
    result = CliRunner().invoke(daskdedup, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(params=OPTIONS)
def february(request, expected, tmp_path, monkeypatch):
    """January has run. Gives February's command, and a check of what it should leave."""
    monkeypatch.chdir(tmp_path)
    method = request.param
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS[method].items()]
    flags.append("--preset=datatrove")
    save(table_of(OLD), "jan", files=2), save(table_of(NEW), "feb", files=3)
    command(method, "jan", "-o", "clean/jan", "--save-index", "index/jan", *flags)

    def run(*more, saved="index/feb"):
        indexes = "--index", "index/jan", "--save-index", saved
        command(method, "feb", "-o", "clean/feb", *indexes, *flags, *more)

    def check():
        rows = load("clean/feb").to_pydict()
        assert dict(zip(rows["id"], rows["text"], strict=True)) == expected[method]
        manifest = json.loads(contents("index/feb")["manifest.json"])
        assert (manifest["method"], manifest["documents"]) == (method, len(NEW))

    return run, check


def test_a_month_run_again_gives_the_same_or_a_refusal(february):
    run, check = february
    run()
    first = contents("clean"), contents("index")
    with pytest.raises(OutputError, match="--overwrite"):
        run()
    with pytest.raises(OutputError, match="index/feb"):
        run("--index", "index/feb", "--overwrite")
    with pytest.raises(OptionError, match="made from these very documents"):
        run("--index", "index/feb", "--overwrite", saved="index/again")
    check()
    run("--overwrite")
    assert (contents("clean"), contents("index")) == first


@pytest.mark.parametrize("february", ["minhash"], indirect=True)
@pytest.mark.parametrize("moment", ["write_keys", "finish"])
def test_a_month_that_failed_leaves_no_index_and_runs_again(moment, february):
    def fail(*_):
        raise OutputError("The disk is full.")

    run, check = february
    with pytest.MonkeyPatch.context() as patch, pytest.raises(OutputError, match="is full"):
        patch.setattr(IndexWriter, moment, fail)
        run()
    assert {name.partition("/")[0] for name in contents("index")} == {"jan"}
    run()
    check()


def test_an_index_knows_its_corpus_in_any_order_and_files(tmp_path):
    index = index_of(NEW, tmp_path / "index", "exact")
    with pytest.raises(OptionError, match="made from these very documents"):
        survivors(NEW[::-1], tmp_path / "new", "exact", index=index)


def test_an_unfit_index_is_refused_before_any_work(tmp_path):
    index, new = index_of([A], tmp_path / "index", "minhash"), frame([B], tmp_path / "new")
    with pytest.raises(OptionError, match="num_buckets=3, not 14"):
        presets.minhash(new, index=index, num_buckets=14)
    with pytest.raises(DataError, match="There is no index"):
        dedup.exact(new, index=tmp_path / "absent")


@methods
def test_an_index_of_nothing_removes_nothing(method, tmp_path):
    index = index_of([None], tmp_path / "index", method)
    assert survivors([A, None], tmp_path / "new", method, index=index).keys() == {0, 1}
