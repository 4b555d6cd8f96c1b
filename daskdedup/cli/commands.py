"""Commands that have a short and a full help, and which take no option twice."""

import inspect
import re
from collections import Counter, defaultdict
from typing import Any

import click

from daskdedup.options import SECTIONS


class CommandOption(click.Option):
    def __init__(
        self, *declarations: Any, section: str, common: bool = False, **attributes: Any
    ) -> None:
        super().__init__(*declarations, **attributes)
        self.section, self.common = section, common or self.required

    def brief_record(self, ctx: click.Context) -> tuple[str, str]:
        """Its entry in `-h`: the flags, and the first sentence of its help with any default."""
        flags, help = self.get_help_record(ctx) or ("", "")
        meaning, bracket, default = help.partition("  [")
        sentence = re.split(r"(?<=\.) (?=[A-Z0-9`])", meaning)[0]
        if not default:  # a switch that is off needs no --no-NAME
            flags = flags.partition(" / ")[0]
        return flags, sentence + bracket + default


def _show_brief_help(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and isinstance(ctx.command, BriefHelp):
        formatter = ctx.make_formatter()
        ctx.command.format_brief_help(ctx, formatter)
        click.echo(formatter.getvalue(), nl=False)
        ctx.exit()


_BRIEF_HELP = click.Option(
    ["-h", "brief_help"],
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_brief_help,
    help="Show a help that fits a screen, and exit.",
)


class BriefHelp(click.Command):
    """A command or a group with an example, whose `-h` fits a screen while `--help` has all."""

    def __init__(self, *arguments: Any, example: str = "", **attributes: Any) -> None:
        """`example` is what follows `daskdedup` in a typical call."""
        super().__init__(*arguments, **attributes)
        self.example = example

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), _BRIEF_HELP]

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_help_text(ctx, formatter)
        self._format_example(formatter)

    def format_brief_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the usage, the first paragraph of the help, the example and the common options."""
        self.format_usage(ctx, formatter)
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(inspect.cleandoc(self.help or "").partition("\n\n")[0])
        self._format_example(formatter)
        self.format_brief_options(ctx, formatter)
        formatter.write_paragraph()
        formatter.write_text(f"For the full help, run `{ctx.command_path} --help`.")

    def format_brief_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        common = [each for each in self.params if isinstance(each, CommandOption) and each.common]
        if common:
            common.sort(key=lambda each: SECTIONS.index(each.section))
            with formatter.section("Common options"):
                formatter.write_dl([each.brief_record(ctx) for each in common], col_max=25)

    def _format_example(self, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):  # which is not wrapped, so that it can be copied
            formatter.write(f"  daskdedup {self.example}\n")


class Command(BriefHelp):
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
