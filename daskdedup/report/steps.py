"""What the terminal and the page say about a step, from its settings and its counts."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from daskdedup.methods import METHODS, Input
from daskdedup.text.languages.choice import quoted
from daskdedup.wording import documents_among, number

Data = Mapping[str, Any]  # one step's part of the summary: its `configuration`, or its `steps`

# The counts that are shown, in this order. Each label is a plural phrase.
COUNT_LABELS = {
    "clusters": "clusters of duplicates",
    "largest_cluster": "documents in the largest cluster",
    "survivors_removed": "clusters whose survivor a later step took away",
    "survivors_edited": "clusters whose survivor a later step edited",
    "index_matches": "documents removed for a match with an index",
    "against_matches": "documents removed for a match with the other corpus",
    "documents_rephrased": "documents removed only for rewording an item",
    "too_long_to_embed": "texts too long to be searched for rewordings",
    "count_without_survivor": "input rows left without a survivor in the output",
    "too_short": "documents too short for a shingle",
    "unknown_texts": "documents in words that the model does not know",
    "zero_vectors": "documents with a vector of zeros, which this step keeps",
    "lines_removed": "lines removed",
    "sentences_removed": "sentences removed",
    "passages_removed": "passages removed",
    "documents_edited": "documents edited",
    "documents_emptied": "documents left empty",
    "null_texts": "documents without a text, which this step keeps",
    "not_urls": "documents whose value is no URL, which this step keeps",
    "documents_reused": "documents whose signatures came from the work folder",
}
LINES_SHOWN, LINE_CHARS = 5, 70
LABELS_SHOWN = 5
STOCK_PHRASES_SHOWN = 3

# The least shares and sizes that get a note.
GIANT_SHARE = 0.01  # of the documents in one cluster,
GIANT_SIZES = 50, 10_000  # but never below the first size, and always from the second
SHORT_DOCUMENTS_SHARE = 0.1
SHORT_ITEMS_SHARE = 0.5
UNKNOWN_TEXTS_SHARE = 0.1
EMPTIED_SHARE = 0.01
NOT_URLS_SHARE = 0.5


def facts(settings: Data, counts: Data) -> list[tuple[int, str]]:
    """A step's counts that are not zero, each with the label to show beside it."""
    labels = {"documents_removed": f"documents {'marked' if settings['mark'] else 'removed'}"}
    own = getattr(METHODS[settings["method"]], "count_labels", {})  # of a method from outside
    labels |= own | {name: label for name, label in COUNT_LABELS.items() if name not in own}
    if METHODS[settings["method"]].reads is Input.URL:
        labels["null_texts"] = "documents without a URL, which this step keeps"
    if "vector_column" in settings:
        labels["null_texts"] = "documents without a vector, which this step keeps"
    return [
        (count, _as_marked(label.replace("s ", " ", 1) if count == 1 else label, settings))
        for name, label in labels.items()
        if (count := counts.get(name))
    ]


def _as_marked(label: str, settings: Data) -> str:
    """With `mark` nothing is removed or edited, so the label must not say that it was."""
    done = " (removed|edited|left empty)"
    return re.sub(done, r" that would be \1", label, count=1) if settings["mark"] else label


def details(settings: Data, counts: Data) -> Iterator[str]:
    """The lines that a terminal shows below the counts."""
    method = settings["method"]
    if adopted := settings.get("from_index"):
        yield f"Settings taken from the index: {', '.join(adopted)}."
    if "similarities" in counts and "threshold" in settings:
        yield from _guarantee(settings, counts)
    elif method == "minhash" and "threshold" in settings:
        yield f"Threshold {settings['threshold']}: {_bands(settings)}."
    if counts["documents_removed"] and (reason := why_dropped(settings)):
        yield reason
    if method == "lines" and counts["frequent_lines"]:
        yield "The lines that were cut most often, by the documents that lost them:"
        for each in counts["frequent_lines"][:LINES_SHOWN]:
            yield f"{each['documents']:>13,}  {each['line'][:LINE_CHARS]}"
    for name, found in counts["benchmarks"].items() if method == "decontaminate" else ():
        short, whole = found["items_too_short"], found["items_only_whole"]
        yield (
            f"{name}: {found['items_found']:,} of {number(found['items'], 'item')} found, in "
            f"{number(found['documents'], 'document')}."
            + f" {short:,} too short to look for." * bool(short)
            + f" {whole:,} too short to find within a longer text." * bool(whole)
        )


def why_dropped(settings: Data) -> str:
    """A sentence on when a method that cuts text removes a whole document, or "" for any other."""
    match method := settings["method"]:
        case "lines":
            left = "blank"
        case "sentences":
            limits = {"word": settings["min_doc_words"], "sentence": settings["min_num_sentences"]}
            short = [f"with under {number(n, unit)}" for unit, n in limits.items() if n > 1]
            left = " or ".join(short) or "blank"
            left += ", or if it was empty already" * settings["drop_empty"]
        case "substrings":
            left = "blank"
            if least := settings.get("min_doc_bytes"):
                left += f", or with under {number(least, 'byte')} and under a third of its text"
        case _:
            return ""
    return f"A document is removed if {method} leaves it {left}."


def notes(settings: Data, counts: Data) -> Iterator[str]:
    """A sentence or two for each thing in the counts that deserves a second look."""
    by_method = {
        "url": [_not_urls],
        "minhash": [_short_documents],
        "semantic": [_unknown_texts],
        "lines": [_emptied],
        "decontaminate": [_short_items, _stock_phrase],
    }
    for find in _not_in_index, _giant_cluster, _fallbacks, *by_method.get(settings["method"], []):
        yield from find(settings, counts)


def captions(settings: Data) -> dict[str, str]:
    """The page's headings and notes for one step's examples, for `templates/examples.html`."""
    words = {
        "removed": "A sample of the removed documents",
        "removed_aside": "",
        "passages": "The most repeated passages",
        "passages_aside": "",
        "differing": "equal once normalised",  # of a pair that has no similarity
        "edited_aside": why_dropped(settings),
        "unit": "piece",  # what an edit cuts
        "similarity": "",  # how it is measured
        "measure": "Similarity",
        "chance": "",  # the settings that decide the chance of a match
    }
    if "keep" in METHODS[settings["method"]].supports:
        words["removed"] = "A sample of the matches with an index or another corpus"
        words["removed_aside"] = (
            "These have no survivor to show, since it lies outside this corpus. "
            "The option explain names it."
        )
    return words | _own_captions(settings)


def _own_captions(settings: Data) -> dict[str, str]:
    parts = " For several columns or a chat, it is that of the least similar part."
    match settings["method"]:
        case "minhash":
            return {
                "measure": "Jaccard similarity",
                "similarity": "Similarity is that of the two documents' sets of "
                f"{settings['n_grams']}-word shingles, after normalisation."
                + parts
                * (settings["verify"] and settings["parts"]),
                "chance": f"With {_bands(settings)}",
            }
        case "semantic":
            source = settings.get("model") or f"the column {settings['vector_column']}"
            return {
                "measure": "Cosine",
                "similarity": f"Similarity is the cosine of the vectors from {source}."
                + parts * ("model" in settings),
            }
        case "url":
            return {"differing": "one URL, with different texts"}
        case "lines":
            return {
                "unit": "line",
                "passages": "The lines that were cut most often",
                "passages_aside": "Each with the number of documents that lose it, and with the "
                "text around it in the first of them.",
            }
        case "sentences":
            unit = "sentence" if settings["split_sentences"] else "line"
            uncounted = " Occurrences in an index are not counted." if "index" in settings else ""
            return {
                "unit": unit,
                "passages_aside": "Each with the number of times that its windows of "
                f"{number(settings['n_sentences'], unit)} occur, after normalisation, and with "
                f"the text around it in a document that loses it.{uncounted}",
            }
        case "substrings":
            return {
                "unit": "byte",
                "passages_aside": "Each with the number of times, at least, that its most "
                "repeated part occurs, and with the text around it in a document that loses it.",
            }
    return {}


def _guarantee(settings: Data, counts: Data) -> Iterator[str]:
    """What each removal has for a match, in words that are true of the job's output."""
    changed = counts.keys() & {"survivors_removed", "survivors_edited"}
    kept = "this step kept" if changed else "is not marked" if settings["mark"] else "stays"
    against_only, index_only = settings.get("against_only"), settings.get("index_only")
    matches = [] if against_only or index_only else [f"one that {kept}"]
    matches += ["one in the other corpus"] * bool(against_only or counts.get("against_matches"))
    matches += ["one in an index, by an estimate"] * bool(index_only or counts.get("index_matches"))
    yield (
        f"Each {'marked' if settings['mark'] else 'removed'} document is at least "
        f"{settings['threshold']} similar to {', or to '.join(matches)}."
    )


def _bands(settings: Data) -> str:
    buckets, hashes = settings["num_buckets"], settings["hashes_per_bucket"]
    return f"{number(buckets, 'bucket')} of {hashes} hash{'' if hashes == 1 else 'es'}"


def _not_in_index(settings: Data, counts: Data) -> Iterator[str]:
    if lacking := settings.get("not_in_index"):
        others = f" and {len(lacking) - 1:,} more" * (len(lacking) > 1)
        yield (
            f"The step {settings['method']} has no keys in the index {lacking[0]}{others}, so it "
            "does not compare with that data."
        )
    elif counts.get("job_has_index") and not settings.keys() & {"index", "benchmarks"}:
        yield f"The step {settings['method']} uses no index, so it sees only this job's input."


def _giant_cluster(settings: Data, counts: Data) -> Iterator[str]:
    total, size = counts["documents_in"], counts.get("largest_cluster", 0)
    if size >= min(max(GIANT_SHARE * total, GIANT_SIZES[0]), GIANT_SIZES[1]):
        yield (
            f"One giant cluster holds {documents_among(size, total)}, and this step keeps only "
            "one of them. The report shows whether they are copies or only share a template."
        )


def _fallbacks(settings: Data, counts: Data) -> Iterator[str]:
    if commonest := Counter[str](counts.get("fallback_labels")).most_common(LABELS_SHOWN):
        named = [f"{quoted(label)} ({rows:,})" for label, rows in commonest]
        if counts["fallbacks"] > sum(rows for _, rows in commonest):
            named[-1] += " and others"
        yield (
            f"{documents_among(counts['fallbacks'], counts['documents_in'])} had no usable "
            f"label, and fell back to the language {settings['language']}: {', '.join(named)}."
            f"{counts['fallback_cure']}"
        )


def _not_urls(settings: Data, counts: Data) -> Iterator[str]:
    total, wrong = counts["documents_in"], counts.get("not_urls", 0)
    if wrong >= NOT_URLS_SHARE * max(total, 1):
        yield (
            f"The column {settings['column']!r} has no URL in {documents_among(wrong, total)}. "
            "Check the choice of column. The exact method compares values of any kind."
        )


def _short_documents(settings: Data, counts: Data) -> Iterator[str]:
    total, short = counts["documents_in"], counts["too_short"]
    if short >= SHORT_DOCUMENTS_SHARE * max(total, 1):
        yield f"MinHash found {documents_among(short, total)} too short to compare. " + (
            "Those go only as identical copies. A lower n_grams finds more."
            if settings["verify"]
            else "This step keeps them all. The exact method finds copies among such texts."
        )


def _unknown_texts(settings: Data, counts: Data) -> Iterator[str]:
    total, unknown = counts["documents_in"], counts.get("unknown_texts", 0)
    if unknown >= UNKNOWN_TEXTS_SHARE * max(total, 1):
        yield (
            f"The model does not know the words of {documents_among(unknown, total)}. Those go "
            "only as identical copies. Choose a model for their language."
        )


def _emptied(settings: Data, counts: Data) -> Iterator[str]:
    total, emptied = counts["documents_in"], counts["documents_emptied"]
    if emptied >= EMPTIED_SHARE * max(total, 1) and not settings["drop_empty"]:
        cure = (
            "" if settings["spare_first"] else " Run exact first, so that one copy of a page stays."
        )
        left = documents_among(emptied, total)
        yield f"Cutting lines leaves {left} empty, which drop_empty would drop.{cure}"


def _short_items(settings: Data, counts: Data) -> Iterator[str]:
    for name, found in counts["benchmarks"].items():
        if not found["items"]:
            yield f"The benchmark {name} has no items, so nothing was looked for. Check its source."
        elif (short := found["items_too_short"]) >= SHORT_ITEMS_SHARE * found["items"]:
            yield (
                f"Of the {number(found['items'], 'item')} of {name}, {short:,} had too few "
                "words of their own to look for. Check the choice of column."
            )


def _stock_phrase(settings: Data, counts: Data) -> Iterator[str]:
    for each in counts["stock_phrases"][:STOCK_PHRASES_SHOWN]:
        yield (
            f"Item {each['item']} of {each['benchmark']} is in "
            f"{documents_among(each['documents'], counts['documents_in'])}, far more than the "
            f'other items. It may be a stock phrase: "{each["opening"]}"'
        )
