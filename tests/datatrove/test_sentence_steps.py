import shutil

import pytest

from daskdedup.errors import DataError, OptionError
from support.pipelines import contents, ours, run_sentences, theirs
from support.reference import as_documents


def config_of(precision=64, hash_fc="xxhash", **fields):
    fields = {"min_doc_words": 10, "min_num_sentences": 2, "n_sentences": 2} | fields
    return ours.SentDedupConfig(hash_config=ours.HashConfig(precision, hash_fc), **fields)


def two_months(stages, months, folder, config):
    """The second month is matched with the index of the first."""
    first = run_sentences(stages, months[0], folder / "first", config)
    second = run_sentences(stages, months[1], folder / "second", config, index=f"{first}/built")
    return contents(first), contents(second)


@pytest.mark.parametrize(
    "settings",
    [
        {"only_dedup_in_index": False},
        {"precision": 32, "min_words_to_remove_span": 6},
        {"hash_fc": "sha1", "split_sentences": False},
        {"hash_fc": "sha1", "precision": 32, "n_sentences": 3, "only_dedup_in_index": False},
    ],
    ids=str,
)
def test_every_file_and_statistic_is_datatroves(settings, months, tmp_path):
    expected = two_months([theirs] * 4, months, tmp_path / "theirs", config_of(**settings))
    assert two_months([ours] * 4, months, tmp_path / "ours", config_of(**settings)) == expected
    assert all(b">>>" in run[f"removed/0000{rank}.jsonl"] for run in expected for rank in range(3))


@pytest.fixture(scope="module")
def expected(months, tmp_path_factory):
    """datatrove's run with one finder."""
    folder = tmp_path_factory.mktemp("theirs")
    return run_sentences([theirs] * 4, months[0], folder, config_of(), finders=1)


@pytest.mark.parametrize("stages", [[ours, theirs] * 2, [theirs, ours] * 2])
def test_stages_alternate_with_datatroves(stages, expected, months, tmp_path):
    run_sentences(stages, months[0], tmp_path, config_of(), finders=1)
    assert contents(tmp_path) == contents(expected)


@pytest.mark.parametrize("texts", [[], ["One. Two. Three."]])
def test_few_windows_leave_datatroves_empty_files(texts, tmp_path):
    for name, maker in {"ours": ours, "theirs": theirs}.items():
        step = maker.SentenceDedupSignature(f"{tmp_path}/{name}", 20, config_of())
        step.run(as_documents(texts))
    assert contents(tmp_path / "ours") == contents(tmp_path / "theirs") != {}


def test_the_defaults_work_from_end_to_end(tmp_path):
    texts = ["One. Two. Three.", "One. Two. Three.", ""]
    ours.SentenceDedupSignature(f"{tmp_path}/signed").run(as_documents(texts))
    ours.SentenceFindDedups(f"{tmp_path}/signed", f"{tmp_path}/found").run()
    kept = ours.SentenceDedupFilter(f"{tmp_path}/found").run(as_documents(texts))
    assert [document.id for document in kept] == ["0"]


def test_a_document_with_more_windows_than_the_files_can_number_is_refused(tmp_path):
    step = ours.SentenceDedupSignature(str(tmp_path), config=config_of(split_sentences=False))
    with pytest.raises(DataError, match="sentence number within a document above 65,535"):
        step.run(as_documents(["line\n" * 70_000]))
    assert not contents(tmp_path)


def test_one_finder_for_the_files_of_several_is_refused(expected, tmp_path):
    signed = shutil.copytree(expected / "signed", tmp_path / "signed")
    shutil.copytree(signed / "0000", signed / "0001")
    with pytest.raises(OptionError, match="tasks=finder_workers"):
        ours.SentenceFindDedups(str(signed), f"{tmp_path}/found").run()


def find(run):
    ours.SentenceFindDedups(f"{run}/signed", f"{run}/new", f"{run}/built").run()


def cut(run):
    list(ours.SentenceDedupFilter(f"{run}/found").run([]))


@pytest.mark.parametrize(
    ("stage", "name", "message"),
    [
        (find, "signed/0000/00001.c4_sig", "is truncated"),
        (find, "signed/0000/00001.c4_sig", "is not sorted"),
        (find, "built/all..c4_index", "is truncated"),
        (find, "built/all..c4_index", "is not sorted"),
        (cut, "found/0000/00000.c4_dup", "is truncated"),
    ],
)
def test_a_damaged_file_is_named_and_leaves_nothing(stage, name, message, expected, tmp_path):
    run = shutil.copytree(expected, tmp_path / "run")
    data = (run / name).read_bytes()
    (run / name).write_bytes(data[:-1] if "truncated" in message else data[::-1])
    with pytest.raises(DataError, match=f"{name} {message}"):
        stage(run)
    assert not contents(run / "new")
