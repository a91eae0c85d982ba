"""The `doctor` command."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from source_google_ads.cli.common import TERMINAL_LOG, Command, config_option, exit_code
from source_google_ads.cli.doctor_display import print_diagnosis
from source_google_ads.commands.doctor import doctor
from source_google_ads.common.problems import ConfigError


@click.command(cls=Command)
@config_option
@click.option(
    "--account",
    "accounts",
    multiple=True,
    metavar="ID",
    help="An account to try, up to 3, in place of those that spend most. Repeatable.",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write a report that is safe to post.",
)
def command(config_path: Path, accounts: Sequence[str], report: Path | None) -> None:
    """Run every stream's real query for a recent week, and check the rows. Nothing is stored.

    Exits with 0 if all is well, 3 if something needs a look, and 1 if nothing could be read.
    """
    if report and not report.parent.is_dir():
        raise ConfigError(f"--report: there is no folder {report.parent}. Create it, or name another file.")
    result = doctor(config_path, accounts, say=click.echo, log=TERMINAL_LOG)
    print_diagnosis(result)
    if report:
        report.write_text(result.public_report(), encoding="utf-8")
        click.echo(f"Wrote {report}, which holds no secret, name, account id or figure.")
    sys.exit(exit_code(result.status))
