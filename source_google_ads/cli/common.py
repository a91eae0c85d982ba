"""What the commands for people share: options, warnings, JSON and exit codes."""

import json
import sys
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

import click

from source_google_ads.cli import version_text
from source_google_ads.commands.outcome import error_text
from source_google_ads.common.log import Log
from source_google_ads.common.redaction import redacted
from source_google_ads.common.stopping import StopRequest
from source_google_ads.warehouse.databases.interface import WarehouseBusy

# Exit codes.
ALL_WELL = 0
FAILED = 1
NEEDS_A_LOOK = 3
BUSY = 4

config_option = click.option(
    "--config", "config_path", default="config.json", show_default=True, type=Path, help="The config file."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object, and nothing else.")
# Gives a command the process's StopRequest, which has been listening since before the command was imported.
pass_stop_request = click.make_pass_decorator(StopRequest, ensure=True)


class Command(click.Command):
    """A command with --version, whose usage errors exit with 1 and never print a stray argument: it may be a secret."""

    allow_extra_args = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        version_option = click.Option(
            ["--version"],
            help="Show the version and exit.",
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=_print_version,
        )
        self.params.append(version_option)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse stray arguments here, since click's own error would quote them."""
        try:
            stray_arguments = super().parse_args(ctx, args)
            if stray_arguments:
                ctx.fail("Each value needs the name of its option before it, as in --config FILE.")
        except click.UsageError as error:
            error.exit_code = FAILED  # type: ignore[misc]
            raise
        return []

    def invoke(self, ctx: click.Context) -> Any:
        """End any failure that the command did not report itself with its message, and not with Python's."""
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            click.echo(f"Error: {error_text([error])}", err=True)
            sys.exit(BUSY if isinstance(error, WarehouseBusy) else FAILED)


def _print_version(context: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        click.echo(version_text())
        context.exit()


def warn(text: str) -> None:
    click.echo(f"Warning: {redacted(text)}", err=True)


# For a command that asks or prints as it goes.
TERMINAL_LOG = Log(warn=warn)


def time_text(iso_time: str) -> str:
    """Write a result's time, which is in UTC, for people."""
    return f"{datetime.fromisoformat(iso_time):%Y-%m-%d %H:%M:%S} UTC"


def end_with(result: Mapping[str, Any], as_json: bool, print_for_people: Callable[[], None]) -> NoReturn:
    """Print a command's result, and exit with the code for it."""
    if as_json:
        click.echo(json.dumps(result))
    else:
        print_for_people()
        if result["error"]:
            click.echo(f"Error: {result['error']}", err=True)
    sys.exit(BUSY if result.get("busy") else exit_code(result["status"]))


def exit_code(status: str) -> int:
    if status == "ok":
        return ALL_WELL
    if status == "failed":
        return FAILED
    return NEEDS_A_LOOK
