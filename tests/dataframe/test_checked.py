"""By default a job removes only what it can justify, and says why."""

import json
import random
from itertools import combinations
from pathlib import Path

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import daskdedup.dataframe as dedup
from daskdedup import OptionError
from daskdedup.methods import Lines, MinHash, Sentences
from daskdedup.methods.minhash.verified import Verified
from support import steps
from support.checked_twin import similarity
from support.jobs import corpus, load, save, table_of
from support.reports import find, parse, words
from support.sizes import shuffle_sizes

pytestmark = pytest.mark.usefixtures("small_tasks")

TEXT = "The ferry leaves the harbour at dawn and returns with the evening tide."
HAN = [chr(code) for code in range(0x4E00, 0x5200)]


def story(seed, count=60):
    return " ".join(f"w{word}" for word in random.Random(seed).sample(range(10**5), count))


@st.composite
def drifting_copies(draw):
    """Each text is an earlier one with a few words changed, so that matches could chain."""
    texts = [story(0, draw(st.integers(3, 80))), story(1), "", None]
    for _ in range(draw(st.integers(1, 20))):
        text = (draw(st.sampled_from(texts)) or "").split()
        for place in draw(st.lists(st.integers(0, 80), max_size=2)):
            text[place : place + 1] = [str(draw(st.integers(0, 99)))]
        texts.append(" ".join(text))
    return draw(st.permutations(texts))


def marked(texts, partitions=1, columns=(), **options):
    frame = pd.DataFrame(
        {"id": range(len(texts)), "text": pd.array(texts, "string"), **dict(columns)}
    )
    result = dedup.minhash(dd.from_pandas(frame, partitions), mark=True, id_column="id", **options)
    return result.compute(scheduler="sync")


@settings(max_examples=40)
@given(
    drifting_copies(),
    st.sampled_from([0.5, 0.7, 0.9, 1]),
    st.sampled_from([None, "longest", "min:score"]),
    st.sampled_from([None, "group"]),
    st.randoms(use_true_random=True),
)
def test_each_removal_has_a_kept_match_and_no_close_pair_stays(
    texts, threshold, keep, group_by, rng
):
    scores, groups = ([rng.randrange(n) for _ in texts] for n in (3, 2 if group_by else 1))
    options = {"threshold": threshold, "keep": keep, "group_by": group_by}
    rows = marked(texts, rng.randint(1, 3), {"score": scores, "group": groups}, **options)
    rank = {None: lambda i: i, "longest": lambda i: (-len(texts[i]), i)}.get(
        keep, lambda i: (scores[i], i)
    )
    kept = rows["id"][rows["minhash_keep"]].tolist()
    for row in rows[~rows["minhash_keep"]].itertuples():
        survivor = row.minhash_survivor
        assert survivor in kept and groups[survivor] == groups[row.id]
        assert rank(survivor) < rank(row.id)
        assert row.minhash_similarity == similarity(texts[row.id], texts[survivor]) >= threshold
    assert rows["minhash_similarity"].isna().tolist() == rows["minhash_keep"].tolist()
    for a, b in combinations(kept, 2):
        assert groups[a] != groups[b] or similarity(texts[a], texts[b]) < 1

    clustered = rows[rows["minhash_cluster_size"] > 1]
    survivors = clustered["minhash_survivor"].tolist()
    assert clustered["minhash_cluster_size"].tolist() == list(map(survivors.count, survivors))
    assert (
        clustered["minhash_cluster_id"].tolist() == pd.factorize(pd.Series(survivors))[0].tolist()
    )


@settings(max_examples=6)
@given(st.sampled_from([0.5, 0.7, 0.9]), st.integers(0, 10**6))
def test_under_one_in_a_hundred_matches_a_little_above_the_threshold_is_missed(threshold, seed):
    target = threshold + 0.05
    changed = int(196 * (1 - target) / (1 + target))
    texts = [story(seed + i, 200) for i in range(500)]
    texts += [
        f"{text.rsplit(' ', changed)[0]} {story(-1 - i, changed)}" for i, text in enumerate(texts)
    ]
    assert target <= similarity(texts[0], texts[500]) < target + 0.01
    assert 500 <= marked(texts, threshold=threshold)["minhash_keep"].sum() < 505


@pytest.mark.parametrize("keep", [None, "longest"])
def test_the_output_is_the_same_under_any_partitioning_and_scheduler(tmp_path, scheduler, keep):
    docs = dedup.read(save(table_of(corpus()), tmp_path / "in", 7))
    dedup.write(dedup.minhash(docs, mark=True, id_column="id", keep=keep), tmp_path / "out")
    expected = pa.table(marked(corpus(), keep=keep))
    assert load(tmp_path / "out").to_pylist() == expected.to_pylist()
    assert expected["minhash_keep"].to_pylist().count(False) > 50


def test_matches_do_not_chain_and_numbers_count():
    chain = [" ".join(story(0, 100).split()[start : start + 70]) for start in (0, 8, 16)]
    results = [f"Net profit {n} cents vs {n + 1} cents, sales {n}00 vs {n}50 dlrs" for n in (3, 7)]
    assert marked(chain + results)["minhash_keep"].tolist() == [True, False, True, True, True]
    assert not marked(results, preset="datatrove")["minhash_keep"].all()


def test_a_short_text_goes_only_as_an_identical_copy(tmp_path):
    texts = ["red fox", "blue whale", "blue whale", "", "Blue whale", "", None, None]
    summary = dedup.write(
        dedup.minhash(dedup.read(save(table_of(texts), tmp_path / "in"))), tmp_path / "out"
    )
    assert load(tmp_path / "out")["id"].to_pylist() == [0, 1, 3, 4, 5, 6, 7]
    assert summary["steps"][0]["too_short"] == 6


def test_pages_of_one_template_stay_and_their_copies_go():
    pages = [f"{story(0, 120)} {story(seed)}" for seed in range(1, 400)]
    with shuffle_sizes(block_bytes=2**12):  # so that the rows of one key come in blocks
        rows = marked(pages + [pages[7]] * 600, 3, keep="max:id")
    assert rows["id"][rows["minhash_keep"]].tolist() == [*range(7), *range(8, 399), 998]


def test_identical_copies_are_not_shingled_a_second_time(monkeypatch):
    shingled, features = [], Verified.features

    def spy(self, documents, threads=1):
        shingled.extend(documents.texts.to_pylist())
        return features(self, documents, threads)

    monkeypatch.setattr(Verified, "features", spy)
    texts = [story(seed) for seed in range(200)]
    near = [texts[3].upper(), texts[150] + " more"]
    rows = marked(texts + texts[::2] + near, 3)
    assert sorted(shingled) == sorted([texts[3], texts[150], *near])
    removed = rows[~rows["minhash_keep"]]
    assert removed["minhash_survivor"].tolist() == [*range(0, 200, 2), 3, 150]
    assert removed["minhash_similarity"].tolist() == [1] * 101 + [56 / 57]


def test_chinese_beside_english_needs_no_labels():
    rng = random.Random(0)
    chinese = ["".join(rng.choices(HAN, k=300)) for _ in range(20)]
    copies = [text[:150] + "的" + text[151:] for text in chinese]
    rows = marked([story(seed) for seed in range(60)] + chinese + copies)
    assert rows["minhash_keep"].tolist() == [True] * 80 + [False] * 20


@pytest.mark.parametrize(
    "pair",
    [
        ("Solve 3x + 5 = 20 for x", "Solve 3x - 5 = 20 for x"),
        ("if x < y: return x", "if x > y: return x"),
    ],
)
def test_symbols_count_in_code(pair):
    assert marked(pair, norm_rules="datatrove")["minhash_keep"].tolist() == [True, False]
    spaced = pair[0].replace(" ", "  ").replace("  <  ", "<")
    assert marked([*pair, spaced], preset="code")["minhash_keep"].tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (0.7, 25, 5, "spaces", "fast")),
        ({"threshold": 0.9}, (0.9, 9, 12, "spaces", "fast")),
        ({"num_buckets": 14, "hashes_per_bucket": 8}, (0.68, 14, 8, "spaces", "fast")),
        ({"num_buckets": 14, "threshold": 0.7}, (0.7, 14, 5, "spaces", "fast")),
        ({"language": "deu"}, (0.7, 25, 5, "language", "fast")),
        ({"hash_fc": "sha1"}, (0.7, 25, 5, "language", "datatrove")),
        ({"preset": "datatrove"}, (None, 14, 8, "language", "datatrove")),
        ({"preset": "datatrove", "verify": True}, (0.7, 25, 5, "language", "datatrove")),
        ({"verify": False}, (None, 14, 8, "spaces", "fast")),
    ],
    ids=str,
)
def test_options_imply_others_and_all_find_a_near_copy(options, expected):
    method = MinHash.of(**options)
    bands = method.config.num_buckets, method.config.hashes_per_bucket
    assert (method.threshold, *bands, method.words, method.signature) == expected
    text = " ".join(filter(None, corpus()[:20]))
    rows = marked([text, TEXT, f"{text} Again"], **options)
    assert rows["minhash_keep"].tolist() == [True, True, False]
    assert ("minhash_similarity" in rows) == method.verify


def test_a_preset_is_only_values_of_other_options():
    normalisation = {"norm_rules": "datatrove", "norm_numbers": True}
    spelt = MinHash.of(verify=False, hash_fc="xxhash", ambiguous_codes="refuse", **normalisation)
    assert spelt.settings() | {"preset": "datatrove"} == MinHash.compatible().settings()
    assert not MinHash.of(preset="datatrove", norm_numbers=False).config.norm_config.norm_numbers
    for options in {"preset": "fineweb"}, {"preset": "code", "language": "deu"}:
        with pytest.raises(OptionError):
            MinHash.of(**options)


def test_rows_without_a_value_match_nothing_in_exact():
    docs = dd.from_pandas(pd.DataFrame({"url": ["", "", "a 1", "a 2", "A 1"]}), 2)
    assert dedup.exact(docs, column="url", normalize=True).compute().index.tolist() == [0, 1, 2, 3]
    preset = dedup.exact(docs, column="url", normalize=True, preset="datatrove")
    assert preset.compute().index.tolist() == [0, 2]


LINES = st.lists(
    st.sampled_from(["Menu", "Log in", "and so on", "It ends.", "It goes", ""]), max_size=5
)


@given(st.lists(LINES.map("\n".join), max_size=9), st.integers(0, 2), st.integers(1, 9))
def test_some_copy_of_every_line_stays(texts, threshold, size):
    method = Lines.of(frequency_threshold=threshold, drop_empty=True)
    result = steps.run(method, texts, sign_size=size, apply_size=size)
    seen = set()
    for before, after, keep in zip(texts, result.text, result.keep, strict=True):
        new = set(before.split("\n")) - seen - {""}
        assert new <= set(after.split("\n")) and (keep or not new)
        seen |= new


def test_seven_copies_of_a_page_leave_one_and_running_sentences_stay_whole():
    page = "The only story\nWorth telling"
    assert steps.run(Lines.of(), [page] * 7).text == [page] + [""] * 6
    wrapped = [
        f"Firm {n} said that\nthe deal is subject to\napproval {n}.\nReuter" for n in range(8)
    ]
    assert steps.run(Lines.of(), wrapped).text[1:] == [text[:-7] for text in wrapped[1:]]


@pytest.mark.parametrize(
    ("split", "texts", "expected"),
    [
        (True, ["One. Two.", "\n\n Mine.  \n\nOne. Two. Ours. \n"], "\n\n Mine. Ours. \n"),
        (True, ["One. Two.", "One. Two.\nMine."], "Mine."),
        (True, ["In 1. Two.", "In 2. Two."], "In 2. Two."),
        (
            False,
            ["One\nTwo", " Mine\r\n\r\nOurs\r\nOne\r\nTwo\r\nEnd\r\n"],
            " Mine\r\n\r\nOurs\r\nEnd\r\n",
        ),
        (True, ["One.", ""], ""),
    ],
)
def test_sentences_cuts_what_matched_and_nothing_else(split, texts, expected):
    method = Sentences.of(
        n_sentences=2, split_sentences=split, min_doc_words=0, min_num_sentences=0
    )
    result = steps.run(method, texts)
    assert (result.text, result.keep) == ([texts[0], expected], [True, True])


@given(
    st.lists(
        st.lists(
            st.tuples(
                st.sampled_from(["Aa.", "Bb!", "Cc?"]), st.sampled_from([" ", "\n\n", " \n "])
            ),
            max_size=4,
        ),
        max_size=5,
    ),
    st.sampled_from(["", "\n"]),
)
def test_each_sentence_stays_exactly_where_it_is_first(documents, lead):
    texts = [lead + "".join(map("".join, each)) for each in documents]
    left = steps.run(Sentences.of(n_sentences=1, min_doc_words=0, min_num_sentences=0), texts).text
    seen = set()
    for text, after in zip(texts, left, strict=True):
        assert after.split() == [s for s in text.split() if not (s in seen or seen.add(s))]


@pytest.mark.parametrize("ids", ["", "--id-column name"])
def test_each_removal_of_a_chain_is_explained_and_counted_by_its_inputs(run, ids):
    long = " ".join(f"{story(seed, 12).capitalize()}." for seed in range(6))
    web = table_of([TEXT, long, TEXT], name=["w0", "w1", "w2"])
    news = table_of(
        [story(9), f"{long} Extra", long[: long.index(".", 200) + 1]], name=["n0", "n1", "n2"]
    )
    save(web, "web"), save(news, "news", 2)
    chain = "--step exact --step minhash --step sentences --step exact"
    status, printed = run(
        f"run web news {chain} --removed gone --explain {ids} --summary s.json --report r.html"
    )
    rows = {row["name"]: row for row in load("gone").to_pylist()}
    match = ["w0", "w1"] if ids else [f"{Path.cwd()}/web/0000.parquet:{row}" for row in (0, 1)]
    assert {
        name: [row[f"dedup_{c}"] for c in ("step", "match", "similarity")]
        for name, row in rows.items()
    } == {
        "w2": ["exact (step 1)", match[0], 1.0],
        "n1": ["minhash", match[1], similarity(long, f"{long} Extra")],
        "n2": ["sentences", match[1], None],
    }
    across = {
        "input": str(Path("news").absolute()),
        "match": str(Path("web").absolute()),
        "documents": 1,
    }
    assert json.loads(Path("s.json").read_text())["steps"][1]["removed_by_input"] == [across]
    assert (status, "of news for a match in web" in printed) == (
        0,
        True,
    )
    assert "newsweb" in words(find(parse(Path("r.html")), "inputs")[1])


def test_the_report_shows_all_similarities_and_the_least_similar_pairs(tmp_path):
    docs = dedup.read(save(table_of(corpus()), tmp_path / "in", 3))
    with dask.config.set(scheduler="sync"):
        dedup.write(
            dedup.minhash(docs, threshold=0.5, mark=True),
            tmp_path / "out",
            report=tmp_path / "r.html",
        )
    rows = load(tmp_path / "out").to_pandas().dropna(subset="minhash_similarity")
    page, values = parse(tmp_path / "r.html"), rows["minhash_similarity"]
    _, *bands = ([words(cell) for cell in line] for line in find(page, "similarities")[0])
    assert len(bands) > 5 and sum(int(band[2]) for band in bands) == len(values)
    assert all(int(above) == (values >= float(least)).sum() for least, _, _, above in bands)
    least = sorted(values.groupby(rows["minhash_cluster_id"]).min())[:5]
    shown = [
        float(words(find(pair, "similarity")[0]).split()[-1][:-1]) / 100
        for pair in find(page, "least")
    ]
    assert shown == pytest.approx(least, abs=1e-3)
