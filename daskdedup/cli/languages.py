"""The command that lists the language codes."""

import click

from daskdedup.errors import OptionError, did_you_mean


@click.command()
@click.argument("wanted", metavar="[FILTER]", default="")
def languages(wanted: str) -> None:
    """List the language codes, and what each needs installed.

    FILTER is part of a code, of a language's name or of a tokenizer's.
    """
    from daskdedup.text import languages as table

    lines = []
    for code, language in table.languages().items():
        tokenizer = f"{language.tokenizer.removesuffix('Tokenizer')} {language.arg}"
        line = f"{code:<9} {table.name_of(code):<32} {tokenizer:<14}"
        if wanted.casefold() not in line.casefold():
            continue
        if codes := table.ambiguity(code):
            line += f" ambiguous: use {codes[0]}, or {codes[1]} for datatrove's choice"
        elif (needs := table.needs(language, not language.native)).packages:
            flag = "" if language.native else "--python-tokenizer, after "
            line += f" {flag}pip install {needs.install}"
        lines.append(line.rstrip())
    if not lines:
        hint = did_you_mean(wanted, table.languages())
        raise OptionError(f"No language matches {wanted!r}.{hint}")
    click.echo("\n".join(lines))
