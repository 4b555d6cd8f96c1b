"""The command that lists the language codes."""

from contextlib import suppress

import click

from daskdedup.cli.commands import BriefHelp
from daskdedup.errors import OptionError, did_you_mean


@click.command(cls=BriefHelp, example="languages portuguese")
@click.argument("wanted", metavar="[FILTER]", default="")
def languages(wanted: str) -> None:
    """List the language codes, and what each needs installed.
    FILTER is a label such as pt-BR, or part of a code, of a language's name or of a tokenizer's.
    """
    from daskdedup.text.languages import labels, table

    meant, names, lines = None, table.names(), []
    with suppress(OptionError):
        meant = labels.code_of(wanted)
    for code in table.languages():
        language = table.by_code()[labels.code_of(code)]
        line = f"{code:<9} {names.get(code, ''):<32} {language.name.replace('Tokenizer', ''):<14}"
        if code != meant and wanted.casefold() not in line.casefold():
            continue
        if codes := table.ambiguity(code):
            line += f" means {codes[0]}, but {codes[1]} to datatrove"
        elif (needs := table.needs(language, not language.native)).packages:
            flag = "" if language.native else "--python-tokenizer, after "
            line += f" {flag}pip install {needs.install}"
        lines.append(line.rstrip())
    if not lines:
        hint = did_you_mean(wanted, table.languages())
        raise OptionError(f"No language matches {wanted!r}.{hint}")
    click.echo("\n".join(lines))
