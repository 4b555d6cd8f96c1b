"""The `daskdedup` command. It loads Dask, pandas and spaCy only once there is work to do."""

import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr
from typing import Any

import click

from daskdedup import __version__
from daskdedup.cli import stages
from daskdedup.cli.commands import BriefHelp
from daskdedup.cli.compare import compare
from daskdedup.cli.languages import languages
from daskdedup.cli.methods import method_command, run
from daskdedup.cli.terminal import OptionalStream, stop_on_signals
from daskdedup.errors import DedupError
from daskdedup.files.commit.interrupts import CommitState, commit_state
from daskdedup.methods import METHODS
from daskdedup.methods.core.documents import reuse_freed_memory
from daskdedup.report.terminal import printable


def _show_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from daskdedup.cpu import available_paths, chosen_path

        paths = f"CPU path: {chosen_path()}, of {', '.join(available_paths())}"
        click.echo(f"daskdedup {__version__} ({paths})")
        context.exit()


class _Commands(BriefHelp, click.Group):
    """The group of all commands, which makes one for any registered method when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*METHODS, *self.commands]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return method_command(METHODS[name]) if name in METHODS else self.commands.get(name)

    def format_brief_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _list_commands("Methods", [method_command(kind) for kind in METHODS.values()], formatter)
        _list_commands("Other commands", [run, compare, languages], formatter)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_brief_options(ctx, formatter)
        _list_commands("datatrove's MinHash stages, with its files", stages.COMMANDS, formatter)


def _list_commands(
    title: str, commands: Sequence[click.Command], formatter: click.HelpFormatter
) -> None:
    with formatter.section(title):
        formatter.write_dl([(str(each.name), each.get_short_help_str(80)) for each in commands])


@click.group(
    cls=_Commands,
    commands=[run, compare, languages, *stages.COMMANDS],
    example="minhash corpus/ -o clean/ --report report.html",
    context_settings={"max_content_width": 100},
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and the instruction set in use.",
)
def daskdedup() -> None:
    """Remove duplicates from text corpora."""


def main() -> None:
    stop_on_signals()
    warnings.formatwarning = _format_warning
    reuse_freed_memory()
    with redirect_stderr(sys.stderr and OptionalStream(sys.stderr)):
        _run_command()


def _run_command() -> None:
    try:
        sys.exit(daskdedup(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except DedupError as error:
        _fail(str(error), 1)
    except click.Abort:
        if commit_state.get() is CommitState.COMPLETE:
            click.echo(f"Interrupted too late to stop. {CommitState.COMPLETE.value}", err=True)
            sys.exit(0)
        _fail(f"Interrupted. {commit_state.get().value}", 130)


def _format_warning(message: Warning | str, *_: Any, **__: Any) -> str:
    return f"Warning: {printable(str(message))}\n"


def _fail(message: str, status: int) -> None:
    click.echo(f"Error: {printable(message)}", err=True)
    sys.exit(status)
