"""What the commands for people share: the config option, logging, and exit codes."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from source_google_ads.config import Config, valid_config
from source_google_ads.config.file import read_config_file
from source_google_ads.problems import SourceError
from source_google_ads.redaction import redacted

ALL_WELL, FAILED, NEEDS_A_LOOK = 0, 1, 3

config_option = click.option(
    "--config", "config_path", default="config.json", show_default=True, type=Path, help="The config file."
)


class Command(click.Command):
    """A command whose usage errors exit as any failure does, and never repeat a stray argument: it may be a secret."""

    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            if super().parse_args(ctx, args):
                ctx.fail("Each value needs the name of its option before it, as in --config FILE.")
        except click.UsageError as error:
            error.exit_code = FAILED  # type: ignore[misc]
            raise
        return []


def load_config(path: Path) -> Config:
    return valid_config(read_config_file(path))


class _ToStandardError(logging.Handler):
    """Prints the engine's warnings as plain lines."""

    def emit(self, record: logging.LogRecord) -> None:
        print(f"{record.levelname.title()}: {redacted(record.getMessage())}", file=sys.stderr)


@contextmanager
def reporting() -> Iterator[None]:
    """Print warnings as they come, and a failure as its message alone, since a traceback may quote a secret."""
    logger, handler = logging.getLogger("airbyte"), _ToStandardError(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    except (click.ClickException, click.Abort):
        raise
    except Exception as error:
        said = str(error) if isinstance(error, SourceError) else f"{type(error).__name__}: {error}"
        print(f"Error: {redacted(said)}", file=sys.stderr)
        sys.exit(FAILED)
    finally:
        logger.removeHandler(handler)
