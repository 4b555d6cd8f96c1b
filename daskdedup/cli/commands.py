"""Commands whose help has sections, and which take no option twice."""

from collections import Counter, defaultdict
from typing import Any

import click

from daskdedup.options import SECTIONS


class CommandOption(click.Option):
    def __init__(self, *declarations: Any, section: str, **attributes: Any) -> None:
        super().__init__(*declarations, **attributes)
        self.section = section


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        self._refuse_too_few(args)
        _, _, given = self.make_parser(ctx).parse_args(args.copy())
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple:
                raise click.UsageError(f"{option.opts[-1]} is given {count} times. Give it once.")
        self._refuse_lists(args)
        return super().parse_args(ctx, args)

    def _refuse_too_few(self, args: list[str]) -> None:
        """Refuse `--benchmark test.jsonl -o clean`, where `-o` would be the second value."""
        options = {flag: each for each in self.params for flag in each.opts if flag[0] == "-"}
        for at, flag in enumerate(args, 1):
            if (option := options.get(flag)) and option.nargs > 1:
                values = [each for each in args[at : at + option.nargs] if each not in options]
                if len(values) < option.nargs:
                    raise click.UsageError(f"Write it as {flag} {option.metavar}.")

    def _refuse_lists(self, args: list[str]) -> None:
        """Refuse `train --against test val`, where `val` would be an input and be written."""
        if not args or args[0].startswith("-"):  # the inputs come later
            return
        repeating = {
            flag for each in self.params if each.multiple and each.nargs == 1 for flag in each.opts
        }
        for flag, _, following in zip(args, args[1:], args[2:], strict=False):
            if flag in repeating and not following.startswith("-"):
                raise click.UsageError(
                    f"{flag} takes one value. Repeat it for each, put a glob in quotes, and name "
                    "all the inputs together."
                )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[getattr(parameter, "section", SECTIONS[-1])].append(record)
        for title in sorted(sections, key=SECTIONS.index):
            with formatter.section(title):
                formatter.write_dl(sections[title])
