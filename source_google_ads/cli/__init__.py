"""The entry point. Each command's module is imported only when it runs, so that none slows another's start."""

import gc
import sys
from importlib import import_module
from types import ModuleType

from source_google_ads.common.stopping import StopRequest

_USER_COMMANDS = {
    "init": "Sign in to Google, choose accounts and write a config.",
    "doctor": "Try every stream against Google, and say what works.",
    "sync": "Bring a warehouse up to date.",
    "report": "Show spend and results from a warehouse, or write them to a file.",
    "verify": "Compare a warehouse with Google, and repair it.",
    "status": "Say how fresh each account is, and how the last runs went.",
    "purge": "Remove an account or a stream from a warehouse for good.",
}
# These take a few seconds after SIGTERM or SIGINT to commit what they have read.
_COMMANDS_THAT_WIND_DOWN = ("sync", "verify")
_AIRBYTE_COMMANDS = ("spec", "check", "discover", "read")
_USAGE = "\n".join(
    [
        "Usage: source-google-ads COMMAND [--help] | --version\n",
        *(f"  {name:8}{summary}" for name, summary in _USER_COMMANDS.items()),
        "\n  spec, check, discover and read speak the Airbyte protocol.",
    ]
)


def version_text() -> str:
    from importlib.metadata import version  # slow to import, and seldom needed

    return f"source-google-ads {version('source-google-ads')}"


def main() -> None:
    """Run the command that the first argument names."""
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in ("-h", "--help"):
        print(_USAGE)
    elif name == "--version":
        print(version_text())
    elif name in _USER_COMMANDS:
        _run_user_command(name)
    elif name in _AIRBYTE_COMMANDS or name.startswith("-"):  # the CDK's options may come before its command
        _import_command("airbyte").run()
    else:
        sys.exit(f"There is no command {name!r}.\n{_USAGE}")


def _run_user_command(name: str) -> None:
    """Run a command, so that SIGTERM and SIGINT at any moment free its locks and remove its half-written files."""
    # An account's name may not fit the console's encoding.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    stop_request = StopRequest()
    try:
        with stop_request.listening_until_exit():
            module = _import_command(name)
            if name not in _COMMANDS_THAT_WIND_DOWN:
                stop_request.interrupt_at_once()
            module.command(sys.argv[2:], prog_name=f"source-google-ads {name}", obj=stop_request)
    except KeyboardInterrupt:
        sys.exit("Aborted!")  # as click says once the command has begun


def _import_command(name: str) -> ModuleType:
    """Import a command's module, and then tune the garbage collector for a long run."""
    module = import_module(f"source_google_ads.cli.{name}")
    # Rows are many short-lived objects without cycles; collecting as often as usual would rescan all that was imported.
    gc.freeze()
    gc.set_threshold(200_000)
    return module
