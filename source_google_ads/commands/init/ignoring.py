"""List secrets and data in the files that keep them out of git, a Docker image and an upload by gcloud."""

import os
import re
import subprocess
from pathlib import Path

# DuckDB's log and scratch folders are named after its file.
_DEFAULT_WAREHOUSE = "ads.duckdb*"
# The line with which a list of what to let in begins, as those of this repository do.
_LEAVES_ALL_OUT = "/*"
_GIT_SECONDS = 30


def keep_private(path: Path) -> list[str]:
    """Have a file that holds a secret ignored. Return notes that tell the user what was done, or is left to do."""
    if not os.path.isfile(path):  # a pipe, or a template's placeholder
        return []
    path = path.resolve()
    notes = _ignore(path, _as_pattern(path.name))
    if _git(path.parent, "ls-files", "--error-unmatch", "--", f":(literal){path.name}").returncode == 0:
        notes.append(
            f"git already tracks {_shown(path)}, which holds a secret. Take it out with git rm --cached, and replace "
            "the secret if it was ever pushed."
        )
    return notes


def keep_default_warehouse_private() -> list[str]:
    """Have the DuckDB file ignored that `sync` makes in this folder, and return notes that say so."""
    return _ignore(Path.cwd() / _DEFAULT_WAREHOUSE, _DEFAULT_WAREHOUSE)


def _ignore(path: Path, name_pattern: str) -> list[str]:
    """Add a line for the path to each ignore file that lacks one."""
    added_to = []
    notes = []
    for ignore_file in _ignore_files_for(path):
        folders = path.parent.relative_to(ignore_file.parent).parts
        line = "/" + "/".join([*map(_as_pattern, folders), name_pattern])
        try:
            if _add_line(ignore_file, line):
                added_to.append(_shown(ignore_file))
        except OSError as error:
            notes.append(f"Add {line} to {_shown(ignore_file)}, which init cannot write: {error.strerror}.")
    if added_to:
        notes.append(f"{_shown(path)} is private, so it is now listed in {' and '.join(added_to)}.")
    return notes


def _ignore_files_for(path: Path) -> list[Path]:
    """List the ignore files of the tools that could pick a path up. In a folder that no tool uses, there is none."""
    top = _git(path.parent, "rev-parse", "--show-toplevel").stdout.strip()
    project = Path(os.fsdecode(top)) if top else path.parent
    ignore_files = []
    # This ends with 0 if git ignores the path already, and with 128 outside a repository.
    if _git(path.parent, "check-ignore", "--quiet", "--no-index", "--", f"./{path.name}").returncode == 1:
        ignore_files.append(project / ".gitignore")
    for folder in path.parents:
        if folder.is_relative_to(project) or folder.is_relative_to(Path.cwd()):
            ignore_files += _ignore_files_of_builds(folder)
    return list(dict.fromkeys(ignore_files))


def _ignore_files_of_builds(folder: Path) -> list[Path]:
    """List the files that Docker and gcloud would read in a build from this folder, if it looks made for one."""
    has_dockerfile = os.path.isfile(folder / "Dockerfile")
    ignore_files = []
    if has_dockerfile or os.path.isfile(folder / ".dockerignore"):
        ignore_files.append(folder / ".dockerignore")
    if os.path.isfile(folder / ".gcloudignore"):
        ignore_files.append(folder / ".gcloudignore")
    elif has_dockerfile:
        ignore_files.append(folder / ".gitignore")  # which gcloud reads in its place
    return ignore_files


def _add_line(ignore_file: Path, line: str) -> bool:
    """Append a line, unless the file has it or leaves out all that it does not name. Tell whether it was added."""
    text = os.fsdecode(ignore_file.read_bytes()) if ignore_file.exists() else ""
    lines = text.splitlines()
    if line in lines or (_LEAVES_ALL_OUT in lines and f"!{line}" not in lines):
        return False
    line_break = "\n" if text and not text.endswith("\n") else ""
    with ignore_file.open("ab") as file:
        file.write(os.fsencode(f"{line_break}{line}\n"))
    return True


def _as_pattern(name: str) -> str:
    """Write a name as a pattern that matches it. The tools differ on escapes, but all take ? for any character.

    >>> _as_pattern("key [1].json")
    'key ?1?.json'
    """
    return re.sub(r"[\\*\[\]\r\n]| $", "?", name)


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    """Ask git. If it is missing or hangs, answer as it does outside a repository."""
    command = ["git", *arguments]
    try:
        return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return subprocess.CompletedProcess(command, 128, stdout=b"")


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
