import pytest
from datatrove.utils.word_tokenizers import SpaCyTokenizer

from daskdedup.stored import records
from support.pipelines import month, save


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
def small_chunks(monkeypatch):
    """Make a small corpus cross every boundary that a large one does."""
    monkeypatch.setattr(records, "BLOCK_BYTES", 100)
    monkeypatch.setattr(records, "LOCAL_BYTES", 200)
    monkeypatch.setattr("daskdedup.datatrove.stages.SPOOL_BYTES", 2000)
    monkeypatch.setattr("daskdedup.datatrove.bridge.BATCH_CHARACTERS", 5000)
    monkeypatch.setattr("daskdedup.datatrove.minhash.VERDICTS_AT_ONCE", 7)
