"""A job takes from its index the settings that the user has not given."""

import pyarrow as pa
import pytest

import daskdedup as dedup
from daskdedup import OptionError
from support.revisions import page

OLD, NEW = page(1, 600), page(2)
CLOSE, FAR = f"{OLD} end", f"{OLD} {page(3, 120)}"  # 0.998 and 0.83 similar


@pytest.fixture
def index_with(tmp_path):
    def write(method="minhash", name="index", **options):
        dedup.write_index(pa.table({"text": [OLD]}), tmp_path / name, method, **options)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "made",
    [
        {"n_grams": 3, "seed": 7},
        {"threshold": 0.5},
        {"preset": "code"},
        {"preset": "datatrove", "threshold": 0.6},
        {"norm_rules": "datatrove", "norm_unicode_diacritics": False},
        {"language": "de"},
    ],
    ids=str,
)
def test_the_options_need_not_be_given_again(index_with, made):
    assert dedup.minhash([CLOSE, NEW], index=index_with(**made)) == [NEW]


def test_the_other_methods_adopt_settings_too(index_with):
    index = index_with("exact", norm_numbers=True)
    assert dedup.exact([OLD.upper(), "other"], index=index) == ["other"]


def test_the_threshold_may_be_raised_but_not_lowered(index_with):
    index = index_with(threshold=0.7)
    assert dedup.minhash([FAR], index=index) == []
    assert dedup.minhash([CLOSE, FAR], index=index, threshold=0.9) == [FAR]
    assert dedup.minhash([FAR], index=index_with(name="strict", threshold=0.9)) == [FAR]
    with pytest.raises(OptionError, match=r"threshold of 0\.7 or more"):
        dedup.minhash([FAR], index=index, threshold=0.5)


@pytest.mark.parametrize("given", [{"n_grams": 5}, {"preset": "code"}, {"language": "de"}], ids=str)
def test_what_the_user_gives_is_never_overridden(index_with, given):
    with pytest.raises(OptionError, match=r"was made with .* leave out the options"):
        dedup.minhash([NEW], index=index_with(n_grams=3), **given)


def test_a_new_index_passes_the_settings_on_and_the_summary_names_them(index_with, tmp_path):
    job = dedup.Job(
        pa.table({"text": [NEW]}),
        [{"method": "minhash", "index": index_with(n_grams=3)}],
        save_index=tmp_path / "next",
    )
    assert "Settings taken from the index: n_grams." in repr(job.run())
    both = [tmp_path / "next", tmp_path / "index"]
    assert dedup.minhash([CLOSE, f"{NEW} end", page(5)], index=both) == [page(5)]


def test_an_estimate_is_called_one_and_is_1_only_for_the_same_text(index_with):
    table, step = (
        pa.table({"text": [OLD, OLD.upper()]}),
        {"index": index_with(), "index_only": True},
    )
    assert dedup.minhash(table, mark=True, **step)["minhash_similarity"].to_pylist() == [1, 0.999]
    assert "by an estimate" in repr(dedup.Job(table, [{"method": "minhash", **step}]).run())
