"""The `init` command."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from source_google_ads.cli.common import ALL_WELL, NEEDS_A_LOOK, TERMINAL_LOG, Command, config_option
from source_google_ads.commands.init import write_config
from source_google_ads.commands.init.answers import ACCESS_LEVELS, Answers
from source_google_ads.common.problems import ConfigError
from source_google_ads.common.redaction import redacted
from source_google_ads.config.values import trimmed

T = TypeVar("T")


@click.command(cls=Command)
@config_option
@click.option(
    "--key-file",
    "--credentials",
    "--client-secrets",
    "key_file",
    metavar="FILE",
    help="A service account's key, gcloud's application_default_credentials.json or a google-ads.yaml; or an OAuth "
    "client's JSON file, to sign in with a browser.",
)
@click.option("--application-default", is_flag=True, help="Use Google's default credentials, as on Cloud Run.")
@click.option("--impersonated-email", metavar="EMAIL", help="The user whom a service account acts as, if any.")
@click.option("--client-id", help="An OAuth client's id, in place of its file.")
@click.option(
    "--client-secret", envvar="GOOGLE_OAUTH_CLIENT_SECRET", help="Its secret; or set GOOGLE_OAUTH_CLIENT_SECRET."
)
@click.option("--no-browser", is_flag=True, help="Only print the link to sign in at.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The local port that the sign-in returns to.")
@click.option("--from", "old_config", metavar="FILE", help="Convert this config of Airbyte's own Google Ads connector.")
@click.option(
    "--access-level",
    metavar="|".join(ACCESS_LEVELS),
    help="The Cloud project's access level, which sets the daily budget.  [default: explorer]",
)
@click.option(
    "--customer-id",
    "--account",
    "accounts",
    multiple=True,
    metavar="IDS|all",
    help="The accounts to read. A manager brings its clients.  [default: all]",
)
@click.option(
    "--resources",
    multiple=True,
    metavar="NAMES",
    help="Streams, presets or % patterns, with commas. Leave out history to keep no past versions of settings.  "
    "[default: overview,history]",
)
@click.option("--start-date", metavar="YYYY-MM-DD", help="The first day of the reports.  [default: two years ago]")
@click.option(
    "--secret-file", metavar="FILE", help="Write the secret to this file apart, so that the config can go into git."
)
@click.option("--force", is_flag=True, help="Replace the files if they exist.")
def command(config_path: Path, **flags: Any) -> None:
    """Sign in to Google, choose accounts and write a config.

    It asks for whatever the options leave open. With nobody to ask, it takes the defaults.
    """
    # Even through a pipe, the link to sign in at must show before the wait.
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    is_ready = write_config(config_path, Answers(**flags), _Terminal(), TERMINAL_LOG)
    config_flag = "" if config_path == Path("config.json") else f" --config {shlex.quote(str(config_path))}"
    click.echo(f"Next, try every stream against Google: source-google-ads doctor{config_flag}")
    click.echo(f"Then fill a warehouse: source-google-ads sync{config_flag}")
    sys.exit(ALL_WELL if is_ready else NEEDS_A_LOOK)


class _Terminal:
    """Puts the questions to a person, or to piped answers."""

    def say(self, text: str) -> None:
        click.echo(redacted(text))

    def ask(self, question: str, flag: str, parse: Callable[[str], T], given: str | None, default: str | None) -> T:
        """Parse the flag's value, or ask. Only a person at a terminal gets another try after a wrong answer."""
        while True:
            answer = given or _prompt(question, flag, default)
            try:
                return parse(trimmed(answer))
            except (ValueError, ConfigError) as error:
                if given or not sys.stdin.isatty():
                    raise ConfigError(f"{flag}: {error}") from None
                self.say(f"That does not work: {error}")


def _prompt(question: str, flag: str, default: str | None) -> str:
    """Read one answer. When piped answers have run out, take the default."""
    try:
        return str(click.prompt(question, default, hide_input=flag == "--client-secret"))
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo()
        if default is None:
            raise ConfigError(f"There is no terminal to ask on. Give {flag}.") from None
        return default
