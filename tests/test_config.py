import numpy as np
import pytest
from datatrove.pipeline.dedup import minhash, sentence_dedup
from datatrove.utils import hashing

from daskdedup.config import (
    HashConfig,
    MinhashConfig,
    SentDedupConfig,
)
from daskdedup.methods.minhash import MinHash
from daskdedup.methods.minhash.bands import match_chance
from daskdedup.options import resolve


def minhash_config(config=None, **keywords):
    return MinHash.compatible(config, **keywords).config


SHA1 = MinhashConfig(n_grams=3, hash_config=HashConfig(hash_fc="sha1"))


@pytest.mark.parametrize(
    "config",
    [
        SHA1,
        minhash.MinhashConfig(n_grams=3, hash_config=hashing.HashConfig(hash_fc="sha1")),
        {"n_grams": 3, "hash_config": {"hash_fc": "sha1"}},
        {"n_grams": np.int32(3), "hash_fc": "sha1"},
    ],
)
def test_every_spelling_gives_the_same_config(config):
    assert resolve(MinhashConfig, config) == SHA1


def test_defaults_are_datatroves():
    assert resolve(MinhashConfig, minhash.MinhashConfig()) == MinhashConfig()
    assert resolve(SentDedupConfig, sentence_dedup.SentDedupConfig()) == SentDedupConfig()


def test_a_nested_keyword_leaves_its_siblings():
    assert resolve(MinhashConfig, SHA1, precision=32).hash_config == HashConfig(32, "sha1")


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"ngrams": 3}, TypeError, "Did you mean 'n_grams'"),
        ({"n_grams": "3"}, TypeError, "n_grams must be of type int"),
        ({"n_grams": True}, TypeError, "n_grams must be of type int"),
        ({"n_grams": 0}, ValueError, "at least 1"),
        ({"hash_fc": "md5"}, ValueError, "'xxhash' or 'sha1'"),
        ({"num_buckets": 10**6}, ValueError, "at most 65,536"),
        ({"norm_config": 1}, TypeError, "Expected a TextNormConfig"),
    ],
)
def test_a_bad_option_is_named(keywords, error, message):
    with pytest.raises(error, match=message):
        resolve(MinhashConfig, **keywords)


@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.8, 0.95])
def test_a_threshold_puts_the_even_chance_of_a_match_near_it(threshold):
    config = minhash_config(threshold=threshold)
    bands = config.num_buckets, config.hashes_per_bucket
    assert match_chance(threshold - 0.05, *bands) < 0.5 < match_chance(threshold + 0.04, *bands)


@pytest.mark.parametrize("threshold", [0, 1, float("nan"), -0.5, 80])
def test_a_threshold_that_is_no_similarity_is_refused(threshold):
    with pytest.raises(
        ValueError, match=r"threshold must (lie between 0 and 1|be above 0|be at most 1)"
    ):
        minhash_config(threshold=threshold)


@pytest.mark.parametrize(
    ("config", "keywords"),
    [
        (None, {"num_buckets": 14}),
        ({"hashes_per_bucket": 8}, {}),
        (MinhashConfig(num_buckets=3), {}),
    ],
)
def test_a_threshold_excludes_buckets_and_hashes(config, keywords):
    with pytest.raises(ValueError, match="only one of the two"):
        minhash_config(config, threshold=0.8, **keywords)
