"""By default, `lines`, `substrings` and `sentences` leave text that a reader would accept."""

import pyarrow as pa
import pytest

import daskdedup as dedup
from daskdedup.methods.lines import Lines
from daskdedup.methods.lines.listing import COUNTED_LINES, FREQUENT_LINES
from daskdedup.methods.sentences import Sentences
from support import steps

PROSE = "Page # has a paragraph of its own, which is long enough to be taken for running prose."
FENCE = "```python\nprint('One thing.')  # Another thing.\n\nprint('Third thing.')\n```"
TABLE = "| Year | Note |\n|---|---|\n| 1999 | It rained. It poured. |\n| 2000 | It shone. |"
LENIENT = {"min_doc_words": 0, "min_num_sentences": 0}


def last_page(template, **options):
    """What `lines` leaves of the last of eight pages. `#` stands for the number of each page."""
    pages = [template.replace("#", str(number)) for number in range(8)]
    return steps.run(Lines.of(**options), pages).text[-1].replace("7", "#")


@pytest.mark.parametrize(
    "template",
    [
        "Answer #\n\n```python\nShared words\nMore of them\n```\n\nEnd #",
        "Answer #\n~~~\nShared words\n```\nMore of them\nYet more\n~~~\nEnd #",
        "Answer #\r\n````\r\n```\r\nShared words\r\nMore of them\r\n```\r\n````\r\nEnd #",
        "Answer #\n> ```\n> Shared words\n> More of them\n> ```\nEnd #",
        "Answer #\n\n1. Run it\n\n   ```\n   Shared words\n   More of them\n   ```\n\nEnd #",
        "Answer #\n```\nNever closed\nShared words",
        f"{TABLE}\n\nEnd #",
        "Year | Note\n--- | ---\nAll | None\n\nEnd #",
        "| a | # |\nShared words\nMore of them\n| b | # |",
        "Pros:\nFast # times\nCons:\nSlow # times",
        "Results #\nYear\n200#\nTotal\n#00",
        "Results #\n* * *\n-----\nEnd #",
        "The company said\nit would pay # cents, a spokesman\nsaid.",
        "Firm # sold its shares to investors in the U.S.\nand abroad.",
        "Firm # said that the plan has the support of the\nFederal Reserve.",
        "FED ADDS RESERVES VIA REPURCHASES\nThe Fed entered the market.\nIt added # billion.",
        "Cake #\n- 1 egg\n- 1 cup of flour\n- 1 pinch of salt\n- # apples",
        "Cake #\nIngredients:\n\n1 egg\n1 cup of flour",
        "import csv\nimport json\n\nrows = read(#)\nprint(rows)",
        f"{PROSE}\nDescription\nExample\n{PROSE}",
    ],
)
def test_lines_that_belong_to_the_text_stay(template):
    assert last_page(template) == template
    assert last_page(template, spare_sentences=False) != template


@pytest.mark.parametrize(
    ("template", "left"),
    [
        ("Skip to content\nStory #.\nAll rights reserved.", "Story #."),
        ("Story #\nHome\n\nAbout\nEnd #", "Story #\n\nEnd #"),
        (f"{PROSE}\nShare on Facebook\nShare on Twitter\n{PROSE}", f"{PROSE}\n{PROSE}"),
        ("Menu\nStory #\n\n```\nShared\n```\nFooter", "Story #\n\n```\nShared\n```"),
        ("首页\n第#篇文章。\n版权所有", "第#篇文章。"),
    ],
)
def test_menus_and_footers_go(template, left):
    assert last_page(template) == left


def test_a_page_that_loses_all_its_lines_is_dropped_except_by_the_preset():
    pages = ["The only story\nWorth telling"] * 7
    assert dedup.lines(pages) == pages[:1]
    assert dedup.lines(pages, drop_empty=False) == [pages[0], *[""] * 6]
    assert dedup.lines(pages, preset="data-juicer") == [""] * 7


def test_lines_are_listed_by_the_documents_that_lost_them():
    wrapped = [f"Firm {n} will pay, a spokesman\nsaid.\nEnd {n}" for n in range(30)]
    pages = [*wrapped, "said.\nA last story", *(f"Story {n}\nFooter" for n in range(9))]
    [step] = dedup.Job(pa.table({"text": pages}), ["lines"]).run()["steps"]
    assert step["frequent_lines"] == [
        {"line": "Footer", "documents": 8, "held_by": 9, "examples": [32, 33, 34]},
        {"line": "said.", "documents": 1, "held_by": 31, "examples": [30]},
    ]
    assert step["lines_removed"] == 9


def test_the_counts_of_cuts_are_exact_in_any_batches_when_not_all_lines_are_counted():
    menus = [[f"Link {n}" for n in range(row * 20, COUNTED_LINES + 200)] for row in range(30)]
    pages = ["\n".join([*menu, *menu[-2:], f"Story {row}"]) for row, menu in enumerate(menus)]
    results = [steps.run(Lines.of(frequency_threshold=1), pages, apply_size=n) for n in (7, 30)]
    assert results[0] == results[1]
    assert len(results[0].frequent) == COUNTED_LINES > FREQUENT_LINES
    assert results[0].losses == [each[0].count - 1 for each in results[0].frequent]


def second(first, text, **options):
    """What `substrings` leaves of `text`, if `first` came before it."""
    table = pa.table({"text": [first, text]})
    marked = dedup.substrings(table, mark=True, **{"min_bytes": 40} | options)
    return marked["substrings_text"][1].as_py()


@pytest.mark.parametrize(
    ("shared", "opening", "theirs", "ours", "space"),
    [
        ("Prices rose sharply. Dr. Lee of the U.S. Treasury agreed.",
         "According to the", " bank.", " press.", " "),
        ("价格大幅上涨。政府没有回应。专家表示担忧。", "据", "银行报道。", "记者报道。", ""),
        ("価格が上がった。政府は答えなかった。",
         "「困った。」と", "銀行は言う。", "記者は言う。", ""),
        ("कीमतें बहुत बढ़ गईं। सरकार चुप रही।", "रिपोर्ट के", " बाद।", " पहले।", " "),
        ("ارتفعت الأسعار كثيرا. هل ردت الحكومة؟", "وفقا لما", " قاله البنك.", " نشرته الصحف.", " "),
        ("ราคาสินค้าเพิ่มขึ้นมาก รัฐบาลยังไม่ตอบ", "ตามรายงานของ", "ธนาคาร", "สื่อมวลชน", " "),
    ],
)  # fmt: skip
def test_a_repeat_that_runs_into_the_next_sentence_leaves_it_whole(
    shared, opening, theirs, ours, space
):
    repeat = shared + space + opening
    assert second(repeat + theirs, repeat + ours) == opening + ours


def test_a_repeat_that_starts_within_a_wrapped_sentence_leaves_it_whole():
    repeat = "lifted the dividend of the company,\nThe Times said.\n    Trading was heavy all day."
    text = f"The board {repeat}\n    Our own words."
    left = "The board lifted the dividend of the company,\nThe Times said.\n    Our own words."
    assert second(f"They {repeat}", text) == left


def test_a_cut_keeps_paragraphs_apart_and_no_double_space():
    repeat = "This notice is the same on all of our pages. Please read it."
    assert second(repeat, f"Before. {repeat} After.") == "Before. After."
    assert second(repeat, f"Before.\n\n{repeat} After.") == "Before.\n\nAfter."
    assert second(repeat, f"Before. {repeat}\n\nAfter.") == "Before.\n\nAfter."


def test_a_repeat_within_one_sentence_stays():
    phrase = "subject to the approval of the shareholders of both companies"
    text = f"Our deal is {phrase} in May. It is large."
    assert second(f"The merger is {phrase} next year.", text) == text


def test_a_text_without_sentences_is_cut_at_line_ends_and_then_at_whitespace():
    words = " ".join(f"word{n}" for n in range(20))
    assert second(f"a {words} b", f"c {words} d") == "c d"
    lines = f"{words[:41]}\n{words[42:83]}\n{words[84:]}"
    assert second(f"a {lines} b", f"c {lines} d") == f"c {words[:41]}\n{words[84:]} d"


@pytest.mark.parametrize("block", [FENCE, TABLE])
def test_a_block_is_cut_whole_or_not_at_all(block):
    notice = "This notice comes first. Please read it. It is short."
    first = f"{notice}\n\n{block}\n\nThat was all. Thank you. Good night."
    changed = block.replace("shone", "froze").replace("Third", "Other")
    text = f"Our own start.\n\n{notice}\n\n{changed}\n\nOur own end."
    assert second(first, text) == text.replace(f"{notice}\n\n", "")
    assert second(first, f"Our own start.\n\n{first}") == "Our own start."

    method = Sentences.of(n_sentences=2, **LENIENT)
    assert steps.run(method, [first, text]).text[1] == text.replace(f"\n\n{notice}", "")
    assert (
        changed
        not in steps.run(Sentences.compatible(n_sentences=2, **LENIENT), [first, text]).text[1]
    )


def test_the_few_words_that_introduce_a_block_stay_with_it():
    repeat = f"Run it like this.\n\n{FENCE[:-3]}"
    text = f"Our own start. {repeat}print('Own thing.')\n```"
    assert second(f"{repeat}```", text, min_bytes=60) == text
    assert second(f"{repeat}```", text, min_bytes=40) == text.replace(" Run it like this.", "")


@pytest.mark.parametrize(
    "texts",
    [
        ["1. Same words.", "Own words.\n2. Same words. More."],
        ["Same words.", "Own words.\nB.2. Same words. More."],
        ["Use java.util.List here.", "Use java.awt.List here."],
        ["It ended. “Same words”.", "It began. “Same words”."],
        ["type A {\n  id: ID!\n  name: Text!\n}", "type B {\n  key: ID!\n  name: Text!\n}"],
        ["type A {\n  id: ID!\n}\nOne.", "type A {\n  id: ID!\n}\nTwo."],
    ],
)
def test_sentences_cuts_within_no_item_name_quotation_or_code(texts):
    options = {"n_sentences": 1, **LENIENT}
    assert steps.run(Sentences.of(**options), texts).text == texts
    assert steps.run(Sentences.compatible(**options), texts).text != texts


def test_a_scrap_is_dropped_unless_the_ranges_are_exact():
    story = " ".join(f"Sentence {word} is in both stories." for word in range(20))
    texts = [story, f"JAPAN TO ACT\n{story}", f"{'Own words. ' * 19}{story}"]
    assert dedup.substrings(texts) == [story, ("Own words. " * 19).strip()]
    assert dedup.substrings(texts, min_doc_bytes=0)[1] == "JAPAN TO ACT"
    assert dedup.substrings(texts, whole_words=False)[1] == "JAPAN TO ACT\n"
    short = ["Half of this text is repeated.", "Here is our own.\nHalf of this text is repeated."]
    assert dedup.substrings(short, min_bytes=20) == [short[0], "Here is our own."]
