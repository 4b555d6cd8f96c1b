"""Makes the documents of the cases in a manifest, for `decontaminate_vs_labelled_cases.py`.

A case names benchmarks with their columns, a file of documents, and whether those should "go" or
"stay". With `render`, each document is made from a row of that file, in one of the `FORMS`. Then
`fields` names the row's columns for the question, the choices and the answer.
"""

import re
import textwrap
from functools import cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from leak_data import garbled, strings

EXAMPLES = re.compile(r"(?s)\n\s*(>>>|For example|Examples?\b).*?(\"\"\"|''')")  # in a docstring


class Item(NamedTuple):
    turns: list[str]
    choices: list[str]
    answer: str
    page: tuple[str, str]  # the halves of a web page

    @property
    def question(self):
        return "\n".join(self.turns)

    @property
    def lettered(self):
        choices = (re.sub(r"^\s*\([A-G]\)", "", each) for each in self.choices)
        return "\n".join([self.question, *map("{}. {}".format, "ABCDEFG", choices)])

    @property
    def answered(self):
        return f"Question: {self.question}\nAnswer: {self.answer}"

    def in_page(self, text):
        return f"\n{text}\n".join(self.page)

    def chat(self, prompts):
        reply = {"role": "assistant", "content": f"{self.answer}\n{self.page[0][:900]}"}
        return [
            message for each in prompts for message in ({"role": "user", "content": each}, reply)
        ]


def without_spaces_in_formulas(text):
    return re.sub(
        r"\$[^$]+\$", lambda formula: re.sub(r"(\\[a-zA-Z]+ )| ", r"\1", formula[0]), text
    )


FORMS = {
    "alone": lambda item: item.question,
    "lettered": lambda item: item.lettered,
    "one answer": lambda item: item.answered,
    "chat": lambda item: item.chat([item.lettered]),
    "chat of turns": lambda item: item.chat(item.turns),
    "first turn": lambda item: item.chat(item.turns[:1]),
    "page": lambda item: item.in_page(item.lettered if item.choices else item.answered),
    "page, no answer": lambda item: item.in_page(item.question),
    "re-wrapped": lambda item: textwrap.fill(item.lettered, 40),
    "re-spaced": lambda item: without_spaces_in_formulas(item.question),
    "tenth word replaced": lambda item: garbled(item.question),
    "no doctests": lambda item: EXAMPLES.sub(r"\n    \2", item.question) + f"\n{item.answer}",
    "instruction alone": lambda item: (
        re.split(r"Input:|Source:|\? ", item.question)[0] + " (write your own here)"
    ),
}


def path_of(name, corpora):
    inside, _, rest = name.partition("/")
    return corpora / rest if inside == "CORPORA" else corpora / "leaks" / name


@cache
def table_of(path):
    return pq.read_table(path)


@cache
def pages(corpora):
    texts = table_of(corpora / "web_en.parquet")["text"][:3000].to_pylist()
    cuts = ((text, text.find(" ", len(text) // 2)) for text in texts if 2000 < len(text) < 6000)
    return [(text[:cut], text[cut:]) for text, cut in cuts]


def documents_of(case, corpora):
    table = table_of(path_of(case["documents"], corpora))
    table = table.take(list(range(len(table))[slice(*case.get("rows", [None]))]))
    if "having" in case:
        table = table.filter([bool(re.search(case["having"], str(r))) for r in table.to_pylist()])
    if "render" not in case:
        return table.select(case["column"])
    texts, halves = [], pages(corpora)
    for i, row in enumerate(table.to_pylist()):
        turns, choices, answer = (
            list(filter(None, strings([row[name] for name in case["fields"].get(field, [])])))
            for field in ("question", "choices", "answer")
        )
        item = Item(turns, choices, "".join(answer), halves[i % len(halves)])
        texts.append(FORMS[case["render"]](item))
    return pa.table({"text": texts})


def benchmarks_of(case, corpora):
    names, columns = case["benchmark"], case["columns"]
    pairs = zip(names, columns, strict=True) if isinstance(names, list) else [(names, columns)]
    return {name: (table_of(path_of(name, corpora)), each.split(",")) for name, each in pairs}
