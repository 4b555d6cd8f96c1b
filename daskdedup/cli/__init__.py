"""The `daskdedup` command. It loads Dask, pandas and spaCy only once there is work to do."""

import signal
import sys
import warnings
from typing import Any

import click

from daskdedup import __version__
from daskdedup.cli import stages
from daskdedup.cli.languages import languages
from daskdedup.cli.methods import exact, lines, minhash, sentences
from daskdedup.cli.terminal import printable
from daskdedup.errors import DedupError


def _show_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from daskdedup.cpu import available_paths, chosen_path

        paths = f"CPU path: {chosen_path()}, of {', '.join(available_paths())}"
        click.echo(f"daskdedup {__version__} ({paths})")
        context.exit()


@click.group(
    commands=[minhash, exact, sentences, lines, languages, *stages.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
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
    """Remove duplicates from text corpora in Parquet or JSON Lines.

    \b
    daskdedup minhash crawl/ -o clean/
    """


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    warnings.formatwarning = _format_warning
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
        _fail("Interrupted. No output was finished.", 130)


def _format_warning(message: Warning | str, *_: Any, **__: Any) -> str:
    return f"Warning: {printable(str(message))}\n"


def _fail(message: str, status: int) -> None:
    click.echo(f"Error: {printable(message)}", err=True)
    sys.exit(status)
