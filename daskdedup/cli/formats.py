"""The type of `--format`."""

import click


class FormatChoice(click.Choice[str]):
    """Asks the registry each time, so that it knows added formats and start-up loads no Arrow."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        from daskdedup.files import formats

        return tuple(formats.names())
