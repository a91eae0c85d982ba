"""Say how to add an extra to the environment that is running.

The command names the extra's own packages. It never names this one, whose name on PyPI is another project's.
"""

import re
import sys
from importlib import metadata
from importlib.util import find_spec

_DISTRIBUTION = "source-google-ads"


def install_command(extra: str) -> str:
    """Give the shell command that installs what an extra needs, beside this package."""
    try:
        installed = metadata.distribution(_DISTRIBUTION)
    except metadata.PackageNotFoundError:  # it runs from a checkout
        return _typed([*_installer(None), f".[{extra}]"])
    packages = []
    for requirement in installed.requires or []:
        package, _, condition = requirement.partition(";")
        if re.search(f"""extra == ['"]{extra}['"]""", condition):
            packages.append(package.strip())
    return _typed([*_installer(installed.read_text("INSTALLER")), *packages])


def _installer(installed_by: str | None) -> list[str]:
    """Name this Python in full, since a bare `pip` may be another's, as under pipx or cron."""
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    if installed_by and installed_by.strip() == "uv":
        return ["uv", "pip", "install", "--python", sys.executable]
    return ["pip", "--python", sys.executable, "install"]


def _typed(words: list[str]) -> str:
    """Join a command's words, with the double quotes that Windows' shells take too.

    >>> print(_typed(["/my ads/python", "-m", "pip", "install", "duckdb>=1.4"]))
    "/my ads/python" -m pip install "duckdb>=1.4"
    """
    return " ".join(word if re.fullmatch(r"[\w./:\\-]+", word) else f'"{word}"' for word in words)
