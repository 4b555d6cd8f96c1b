import dask
import pytest
from datatrove.utils.word_tokenizers import SpaCyTokenizer

from daskdedup.datatrove.jobs import SIZES_SETTING
from support.pipelines import SMALL, month, save


@pytest.fixture(scope="session")
def months(tmp_path_factory):
    return [save(month(number), tmp_path_factory.mktemp("month")) for number in range(2)]


@pytest.fixture(autouse=True, scope="module")
def shared_tokenizers():
    """datatrove's executor would copy all of spaCy's rules for every task."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SpaCyTokenizer, "__deepcopy__", lambda self, _: self, raising=False)
        yield


@pytest.fixture(autouse=True)
def small_sizes_in_commands():
    with dask.config.set({SIZES_SETTING: vars(SMALL)}):
        yield
