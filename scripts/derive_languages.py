"""Write daskdedup/text/languages/languages.toml from the installed datatrove's table.

python scripts/derive_languages.py > daskdedup/text/languages/languages.toml
"""

import csv
import json
import textwrap
from collections import defaultdict
from importlib.resources import files

Row = dict[str, str]

HEADER = """\
# Derived by scripts/derive_languages.py from tokenizer_assignment.csv in datatrove 0.10.1,
# copyright Hugging Face, under the Apache License 2.0. Do not edit."""


def assign(rows: list[Row], *, flags_count: bool) -> dict[str, Row]:
    """The row of each code. datatrove reads the table's FALSE as true, so no flag counts there."""
    table: dict[str, Row] = {}
    for row in rows:
        languages = [row["code_3"]]
        if row["code_1"] and (row["default_code_1"] == "TRUE" or not flags_count):
            languages.append(row["code_1"])
        for language in languages:
            if (code := f"{language}_{row['script']}") not in table:
                table[code] = row
                if row["default_script"] == "TRUE" or not flags_count:
                    table[language] = row
    return table


def tokenizer(row: Row) -> str:
    return f"{row['type']} {row['tok_code']}".strip()


def full_code(row: Row) -> str:
    return f"{row['code_3']}_{row['script']}"


def section(title: str, comment: str, entries: dict[str, object]) -> str:
    lines = [f"{key} = {json.dumps(entries[key], ensure_ascii=False)}" for key in sorted(entries)]
    return "\n".join([f"# {comment}", f"[{title}]", *lines])


def derive() -> str:
    source = files("datatrove") / "assets" / "tokenizer_assignment.csv"
    rows = [row for row in csv.DictReader(source.read_text("utf-8").splitlines()) if row["type"]]
    actual, intended = assign(rows, flags_count=False), assign(rows, flags_count=True)

    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    scripts: dict[str, object] = {}
    for code, row in sorted(actual.items()):
        language, _, script = code.partition("_")
        if script:
            groups[tokenizer(row)][script].append(language)
            if script != actual[language]["script"]:
                scripts[language] = actual[language]["script"]

    unclear = {code for code, row in intended.items() if tokenizer(row) != tokenizer(actual[code])}
    ambiguous: dict[str, object] = {}
    for code in unclear:
        same = f"{code.partition('_')[0]}_{actual[code]['script']}"
        ambiguous[code] = [
            full_code(intended[code]),
            full_code(actual[code]) if same in unclear else same,
        ]
    names: dict[str, object] = {
        full_code(row): row["name"] for code, row in intended.items() if len(code) == 2
    }

    parts = [HEADER, "# The languages that each tokenizer serves, by script."]
    for name, by_script in sorted(groups.items()):
        lines = [f'[tokenizers."{name}"]']
        for script, languages in sorted(by_script.items()):
            text = textwrap.fill(" ".join(languages), 96)
            lines.append(f'{script} = """\n{text}"""' if "\n" in text else f'{script} = "{text}"')
        parts.append("\n".join(lines))
    parts += [
        section("scripts", "The script of a bare code, for languages with several.", scripts),
        section("ambiguous", "The code that is probably meant, and datatrove's.", ambiguous),
        section("names", "The names of the languages that have a two-letter code.", names),
    ]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(derive())
