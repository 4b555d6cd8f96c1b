import json
import random
import re

import dask
import dask.dataframe as dd
import pytest
from datatrove.utils.text import ngrams, simplify_text
from datatrove.utils.word_tokenizers import load_word_tokenizer

import daskdedup.dataframe as dedup
from daskdedup.cli import daskdedup as command
from daskdedup.methods.core.examples import LARGEST, SAMPLED
from support.jobs import corpus, load, presets, save, table_of
from support.reports import find, parse, report, texts, words
from support.sizes import PARTITION_FOR_EACH_FILE, file_sizes
from support.texts import docstrings

QUOTE = "Rain fell all day. Nobody left the house. The roof held. The cellar did not."


def rows(element):
    found = (re.match(r"row ([\d,]+)", source)[1] for source in texts(element, "source"))
    return [int(row.replace(",", "")) for row in found]


def jaccard(a, b, language="eng"):
    tokenize = load_word_tokenizer(language).word_tokenize
    ours, theirs = (set(ngrams(tokenize(simplify_text(text)), 5)) for text in (a, b))
    return len(ours & theirs) / len(ours | theirs)


def similarity(cluster):
    return float(re.search(r"([\d.]+)%", texts(cluster, "similarity")[0])[1]) / 100


def story(seed, count=200):
    vocabulary = sorted(set(re.findall(r"\b[a-z]{4,}\b", " ".join(docstrings()))))
    return " ".join(random.Random(seed).choices(vocabulary, k=count))


@pytest.mark.parametrize("keep", [None, "longest", "max:score"])
def test_pairs_are_true_survivors_and_copies_with_their_true_similarity(tmp_path, keep):
    docs = corpus()
    score = [row * 37 % 101 for row in range(len(docs))]
    page = report(
        tmp_path, docs, lambda f: presets.minhash(f, mark=True, keep=keep), 3, score=score
    )
    marked = load(tmp_path / "out").to_pylist()
    ids, sizes = [], []
    for cluster in find(page, "cluster"):
        kept, copy = (marked[row] for row in rows(cluster))
        assert kept["minhash_keep"] and not copy["minhash_keep"]
        assert kept["minhash_cluster_id"] == copy["minhash_cluster_id"]
        assert words(cluster).startswith(f"{kept['minhash_cluster_size']} documents")
        assert similarity(cluster) == pytest.approx(jaccard(kept["text"], copy["text"]), abs=1e-3)
        members = {
            m["text"] for m in marked if m["minhash_cluster_id"] == kept["minhash_cluster_id"]
        }
        assert (kept["text"] == copy["text"]) == (len(members) == 1)
        ids.append(kept["minhash_cluster_id"])
        sizes.append(kept["minhash_cluster_size"])
    assert len(set(ids)) == len(ids) == LARGEST + SAMPLED
    all_sizes = [row["minhash_cluster_size"] for row in marked if row["minhash_keep"]]
    assert sizes[:LARGEST] == sorted(all_sizes, reverse=True)[:LARGEST]
    assert "only marked" in words(page)

    chart = [list(map(words, line)) for line in find(page, "sizes")[0]]
    assert chart[1] == ["2", "", str(all_sizes.count(2)), str(all_sizes.count(2))]
    assert sum(int(line[-1]) for line in chart[1:]) == len(docs) - len(all_sizes)


def test_the_page_is_the_same_in_many_partitions_on_a_cluster(tmp_path, client):
    def job(frame):
        frame = dedup.lines(dedup.exact(frame, group_by="side"), frequency_threshold=4)
        return dedup.sentences(dedup.minhash(frame, keep="longest"), n_sentences=1, group_by="side")

    side = [row % 2 for row in range(len(corpus()))]
    one = report(tmp_path / "one", corpus(), job, side=side)
    with file_sizes(**PARTITION_FOR_EACH_FILE), dask.config.set(scheduler=client):
        many = report(tmp_path / "many", corpus(), job, files=5, side=side)
    assert all(find(section, "example") for section in find(one, "section"))
    assert len(texts(one, "section")) == 4
    assert texts(one, "section") == texts(many, "section")


def test_a_giant_cluster_is_in_plain_view_and_the_page_does_not_grow(tmp_path, capsys):
    template = story(0)
    for count in (100, 1000):
        docs = [
            f"{template} end{'abcdefghij'[seed % 10] * (seed // 10 + 1)}" for seed in range(count)
        ]
        source, page = save(table_of(docs), tmp_path / f"in{count}"), tmp_path / f"{count}.html"
        arguments = ["minhash", source, "-o", tmp_path / f"out{count}", "--report", page]
        command(list(map(str, arguments)), standalone_mode=False)
    assert "giant cluster holds 1,000 documents" in capsys.readouterr().err
    tree = parse(page)
    assert "giant cluster holds 1,000 documents" in words(find(tree, "main")[0][1])
    [cluster] = find(tree, "cluster")
    assert texts(cluster, "ins") + texts(cluster, "del") == [
        docs[r].split()[-1] for r in rows(cluster)
    ]
    assert page.stat().st_size < (tmp_path / "100.html").stat().st_size + 500


def test_similarity_covers_what_the_page_leaves_out(tmp_path):
    shared = story(0, 20_000)
    docs = [f"{shared} {story(1, 500)}", f"{shared} {story(2, 500)}"]
    [cluster] = find(report(tmp_path, docs, presets.minhash), "cluster")
    assert similarity(cluster) == pytest.approx(jaccard(*docs), abs=1e-3)
    assert len(words(cluster)) < 8000


def test_similarity_uses_each_rows_tokenizer(tmp_path):
    text = "今天上午城里下了一场大雨河水涨得很快许多学生只好留在学校里等待家长来接他们回家"
    docs = [text + "吃饭", text + "休息"]
    page = report(
        tmp_path, docs, lambda f: presets.minhash(f, language_column="lang"), lang=["cmn_Hani"] * 2
    )
    assert similarity(page) == pytest.approx(jaccard(*docs, "cmn_Hani"), abs=1e-3)


def test_matches_with_an_index_have_no_survivor(tmp_path):
    old = dedup.read_parquet(save(table_of(["old news"]), tmp_path / "old"))
    dedup.write_index(old, tmp_path / "index", "exact")
    docs = ["new", "old news", "old news", "new"]
    page = report(tmp_path, docs, lambda frame: dedup.exact(frame, index=tmp_path / "index"))
    assert [rows(cluster) for cluster in find(page, "cluster")] == [[0, 3]]
    assert texts(find(page, "alone")[0], "text") == ["old news"]
    assert "no survivor to show" in words(page)


def test_lines_are_counted_within_their_group_and_shown_cut(tmp_path):
    docs = [f"Menu\n{story(seed, 9)}\nFooter" for seed in range(5)] + ["Menu\nOne more"]
    site = ["a", "a", "b", "b", "b", "b"]
    page = report(
        tmp_path,
        docs,
        lambda f: presets.lines(f, frequency_threshold=2, group_by="site"),
        site=site,
    )
    [passages] = find(page, "passages")
    assert (texts(passages, "b"), texts(passages, "text")) == (["4", "3"], ["Menu", "Footer"])
    assert list(map(words, find(passages, "source"))) == ["row 2 id 2 site b"] * 2
    after = load(tmp_path / "out")["text"].to_pylist()
    shown = {rows(edit)[0]: texts(edit, "text") for edit in find(page, "edit")}
    assert shown == {row: [docs[row] + "\n", after[row] + "\n"] for row in range(2, 6)}


def test_overlapping_windows_make_one_passage_and_dropped_documents_say_so(tmp_path):
    bodies = [
        " ".join(f"{story(10 * doc + n, 10).capitalize()}." for n in range(6)) for doc in range(3)
    ]
    docs = [f"{body} {QUOTE}" for body in bodies] + [f"Short one. {QUOTE}"]
    page = report(tmp_path, docs, dedup.sentences)
    [passage] = find(page, "passages")[0]
    assert (texts(passage, "b"), texts(passage, "text")) == (["4"], [QUOTE])
    edits = {rows(edit)[0]: edit for edit in find(page, "edit")}
    assert {row: "dropped" in words(edit) for row, edit in edits.items()} == {
        1: False,
        2: False,
        3: True,
    }
    assert [texts(edit, "del") for edit in edits.values()] == [[f" {QUOTE}"]] * 3


@pytest.mark.parametrize("method", [dedup.minhash, dedup.exact, dedup.sentences, dedup.lines])
@pytest.mark.parametrize("docs", [[], [None, "", "alone"]])
def test_a_run_that_removes_nothing_has_a_report(tmp_path, method, docs):
    page = report(tmp_path, docs, method)
    assert texts(page, "dd")[0] == str(len(docs))
    assert not find(page, "example")


def test_methods_with_pandas_between_them_all_show(tmp_path):
    frame = dd.from_pandas(table_of(["a", "a", "b", "B", "c"]).to_pandas(), npartitions=2)
    frame = dedup.exact(frame)
    frame = dedup.exact(frame[frame.id < 4], normalize=True)
    dedup.write(frame, tmp_path / "out", report=tmp_path / "report.html")
    verdicts = map(words, find(parse(tmp_path / "report.html"), "verdict"))
    assert list(verdicts) == ["identical", "equal once normalised"]


def test_a_report_on_s3_names_no_credentials(tmp_path, s3):
    frame = dedup.exact(dedup.read_parquet(save(table_of(["a", "a"]), tmp_path / "in")))
    bucket = s3.bucket()
    dedup.write(frame, f"{bucket}/out", report=f"{bucket}/r.html", storage_options=s3.options)
    page = s3.fs.cat(f"{bucket}/r.html").decode()
    assert f"{bucket}/out" in page
    assert s3.options["secret"] not in page


def test_the_summary_is_the_same_with_a_report(tmp_path):
    frame = dedup.exact(dedup.read_parquet(save(table_of(corpus()), tmp_path / "in")))
    summaries = [
        json.dumps(dedup.write(frame, tmp_path / "out", overwrite=True, report=page))
        for page in (None, tmp_path / "report.html")
    ]
    assert len({re.sub(r'"seconds\w*": [\d.]+', "", summary) for summary in summaries}) == 1
