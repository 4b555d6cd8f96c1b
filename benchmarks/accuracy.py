"""How well the default `minhash` decides, beside datatrove's rule: the figures of docs/methods.md.

    python -m benchmarks.accuracy CORPORA

Fails if the default loses as many distinct works as datatrove does, or does worse without a
language's tokenizer than with it. With accents dropped, as datatrove drops them, it must remove 97%
as many true copies as datatrove. Keeping accents may cost another 3%, since some of the labelled
copies differ in those of their authors' names.
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import numpy as np
import pandas as pd

import daskdedup as dedup
from benchmarks.corpus import random_rows
from benchmarks.harness import load_texts, markdown

LABELLED = {
    "Abstracts on diabetes": "labelled",
    "Titles on digital work": "labelled/digital_work",
    "Citations from four searches": "labelled/citations",
}
GRADES = ["Unrelated", "Partly related", "Related", "Almost identical", "Identical"]
LANGUAGES = {"Chinese": "cmn_Hani", "Japanese": "jpn_Jpan", "Thai": "tha_Thai"}
REPLACED = 0.01, 0.02, 0.03, 0.05  # shares of a planted copy's characters
PAGES, COPIES, BODY_WORDS = 10_000, 1000, 200
PRESET = {"preset": "datatrove"}

failures = []


def require(holds, what):
    if not holds:
        failures.append(what)


def marked(texts, groups=0, **options):
    """The marks of each text. Only those of one group are compared."""
    rows = pd.DataFrame({"row": range(len(texts)), "text": texts, "group": groups})
    frame = dd.from_pandas(rows, npartitions=1)
    return dedup.minhash(frame, mark=True, id_column="row", group_by="group", **options).compute()


def kept(texts, groups=0, **options):
    return marked(texts, groups, **options)["minhash_keep"].to_numpy(bool)


def pair_marks(firsts, seconds, **options):
    """The marks of each second text, when it is compared with its first alone."""
    pairs = [*range(len(firsts))] * 2
    return marked([*firsts, *seconds], pairs, **options)[len(firsts) :]


def unlike_survivors(corpora):
    rows = []
    for name in "reuters", "web_en":
        texts = load_texts(corpora / f"{name}.parquet").to_pylist()
        cells = []
        for options in {}, PRESET:
            removed = marked(texts, **options).query("not minhash_keep")
            survivors = [texts[row] for row in removed["minhash_survivor"]]
            # So many buckets of one hash propose any pair that might pass.
            search = {"threshold": 0.5, "num_buckets": 64, "hashes_per_bucket": 1}
            unlike = pair_marks(survivors, removed["text"], **search)["minhash_keep"].sum()
            cells += len(removed), unlike
        require(not cells[1], f"{name}: a removal is unlike its survivor")
        rows.append([f"{name}, {len(texts):,} documents", *cells])
    header = ["Removed by default", "Under 0.5 similar", "By the preset", "Under 0.5 similar"]
    return markdown(["Corpus", *header], rows)


def labelled(corpora):
    rows = []
    for title, name in LABELLED.items():
        records = pd.read_parquet(corpora / f"{name}.parquet")
        works = records.groupby(["source", "cluster"]).ngroup().to_numpy()
        scores = []
        for options in {}, PRESET:
            keep = kept(records["text"], **options)
            lost = set(works) - set(works[keep])
            texts_stay = records["text"].isin(records["text"][keep]).to_numpy()
            scores.append((len(lost - set(works[texts_stay])), len(lost), sum(~keep) - len(lost)))
        (lost, _, copies), (their_lost, _, their_copies) = scores
        keep = kept(records["text"], norm_rules="datatrove")
        without_accents = sum(~keep) - len(set(works) - set(works[keep]))
        require(lost < their_lost and without_accents >= 0.97 * their_copies, title)
        require(copies >= 0.97 * without_accents, f"{title}, with accents")
        cells = (f"{figure:,}" for pair in zip(*scores, strict=True) for figure in pair)
        distinct = len(set(works))
        rows.append([title, f"{distinct:,}", f"{len(works) - distinct:,}", *cells])
    measures = "Works lost with their text", "All works lost", "Copies removed"
    header = [name for measure in measures for name in (measure, "preset")]
    return markdown(["Records", "Works", "Copies", *header], rows)


def graded(corpora):
    pairs = pd.read_parquet(corpora / "labelled/bills_pairs.parquet")
    rules = {"threshold": 0.5}, {}, {"threshold": 0.9}, PRESET
    stay = [pair_marks(pairs["text_a"], pairs["text_b"], **rule)["minhash_keep"] for rule in rules]
    rows = []
    for grade, name in reversed([*enumerate(GRADES)]):
        these = (pairs["label"] == grade).to_numpy()
        rows.append([name, these.sum(), *(f"{1 - each[these].mean():.1%}" for each in stay)])
    return markdown(["Grade", "Pairs", "Match at 0.5", "At 0.7", "At 0.9", "Preset"], rows)


def planted(originals):
    """For each share a copy with so much replaced, and last a text of which 40% is new."""
    rng = random.Random(1)

    def edited(text, share):
        characters = list(text)
        for _ in range(max(1, round(len(text) * share / 3))):
            other = rng.choice(originals)
            source, target = rng.randrange(len(other)), rng.randrange(len(text))
            characters[target : target + 3] = other[source : source + 3]
        return "".join(characters)

    for share in REPLACED:
        yield [edited(text, share) for text in originals]
    yield [
        text[: len(text) * 6 // 10] + "".join(rng.sample(originals, 3))[: len(text) * 4 // 10]
        for text in originals
    ]


def scripts(corpora):
    documents, rows = pd.read_parquet(corpora / "multi.parquet"), []
    for name, code in LANGUAGES.items():
        originals = list(documents["text"][documents["language"] == code].unique())
        texts = np.array([[originals, copies] for copies in planted(originals)], object)
        groups = np.arange(len(texts)).repeat(texts[0].size)
        results = []
        for words, options in ("no language", {}), ("its tokenizer", {"language": code}):
            removed = ~kept(texts.ravel(), groups, **options).reshape(texts.shape)
            found, false = removed[:-1, 1].mean(axis=1), removed[-1].sum()
            results.append((found.mean(), false))
            shares = (f"{share:.0%}" for share in found)
            rows.append([f"{name}, {len(originals)} texts, {words}", *shares, false])
        (found, false), (their_found, their_false) = results
        require(found >= their_found - 0.05 and false <= their_false, name)
    header = [f"{share:.0%} replaced" for share in REPLACED]
    return markdown(["Texts and words", *header, "False removals"], rows)


def templates(corpora):
    """Copies are planted at a similarity of 0.75, among pages that open with one template."""
    source, rows = load_texts(corpora / "web_en.parquet"), []
    bodies = random_rows(source, PAGES, BODY_WORDS).to_pylist()
    for size in 0, 250, 400, 600, 750:
        template = random_rows(source, 1, size, seed=1)[0].as_py()
        pages = [f"{template} {body}" for body in bodies]
        new = (size + BODY_WORDS - 4) // 7  # (n - new) / (n + new) is 0.75
        ends = random_rows(source, COPIES, new, seed=2).to_pylist()
        copies = [
            f"{page.rsplit(' ', new)[0]} {end}"
            for page, end in zip(pages[-COPIES:], ends, strict=True)
        ]
        ours, theirs = kept(pages + copies), kept(pages + copies, **PRESET)
        require(ours[:PAGES].all(), f"a template of {size} words")
        alike = max(size - 4, 0) / (size + 2 * BODY_WORDS - 4)
        counts = (f"{sum(~each[:PAGES]):,}" for each in (ours, theirs))
        rows.append([size, f"{alike:.2f}", *counts, f"{ours[PAGES:].mean():.1%}"])
    header = ["Pages' similarity", "Distinct pages removed", "preset", "Copies missed"]
    return markdown(["Words in the template", *header], rows)


def indexed(corpora):
    """The estimates that an index gives, for copies whose last 15% of words are cut."""
    texts = load_texts(corpora / "web_en.parquet").to_pylist()
    old = marked(texts).query("minhash_keep")["text"].tolist()
    words = [text.split() for text in old]
    new = [" ".join(each[: len(each) * 85 // 100]) for each in words]
    frames = [dd.from_pandas(pd.DataFrame({"text": each}), npartitions=1) for each in (old, new)]
    with TemporaryDirectory() as folder:
        dedup.write_index(frames[0], f"{folder}/index", "minhash")
        size = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
        estimated, exact = (
            dedup.minhash(frames[1], mark=True, expect_overlap=True, **options)
            .compute()["minhash_similarity"]
            .astype(float)
            for options in (
                {"index": f"{folder}/index", "index_only": True},
                {"against": frames[0], "against_only": True},
            )
        )
    require(size <= 1250 * len(old), "the size of the index")
    lengths = pd.cut(list(map(len, words)), [0, 200, 4000, np.inf], precision=0)
    rows = [
        [length, f"{len(errors):,}", f"{(errors**2).mean() ** 0.5:.4f}", f"{errors.max():.4f}"]
        for length, errors in (estimated - exact).abs().groupby(lengths, observed=True)
    ]
    table = markdown(["Words", "Documents", "Standard error", "Largest error"], rows)
    return f"{table}\nThe index takes {size / len(old):,.0f} bytes a document.\n"


if __name__ == "__main__":
    for section in unlike_survivors, labelled, graded, scripts, templates, indexed:
        print(section(Path(sys.argv[1])), flush=True)
    sys.exit("\n".join(f"Failed: {each}." for each in failures) or 0)
