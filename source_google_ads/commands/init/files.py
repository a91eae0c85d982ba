"""Write a new config and its secret, readable by their owner alone."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from source_google_ads.commands.init.answers import Answers
from source_google_ads.common.problems import ConfigError
from source_google_ads.config.credentials import is_file_name
from source_google_ads.config.credentials_file import CredentialsFile, SignIn, file_text, located
from source_google_ads.config.variables import with_variables


class Files:
    """The one or two files that `init` will write. Making this checks that it may."""

    def __init__(self, config: Path, answers: Answers) -> None:
        self._config = _whole(config)
        self._secret = _whole(answers.secret_file) if answers.secret_file else None
        key_file = _whole(answers.key_file) if answers.key_file else None
        if self._config in (self._secret, key_file):
            raise ConfigError("The config would replace the credentials' file. Name another file with --config.")
        _check(config, "--config", answers.force)
        # The credentials are in a file apart already, which the config only has to name.
        self._is_secret_kept = self._secret is not None and self._secret == key_file
        if self._secret and self._is_secret_kept:
            try:
                CredentialsFile(self._secret, Path()).sign_in()
            except ValueError as error:
                raise ConfigError(f"--secret-file: name a new file, since {error}") from None
        elif answers.secret_file:
            _check(Path(answers.secret_file), "--secret-file", answers.force)
        self._names = (config, answers.secret_file)

    def write(self, signed_in: SignIn, options: dict[str, Any]) -> str:
        """Say what was written."""
        credentials, (config, secret) = signed_in.credentials, self._names
        said = f"Wrote {config}, which only you can read."
        if self._secret:
            if not self._is_secret_kept:
                _write(self._secret, file_text(with_variables(credentials)[0]))
            elif signed_in.login_customer_id and "login_customer_id" not in options:
                options = options | _own_login(options["customer_id"], signed_in.login_customer_id)
            folder = self._config.parent
            path = self._secret.relative_to(folder) if self._secret.is_relative_to(folder) else self._secret
            beside = {name: value for name, value in credentials.items() if name == "impersonated_email"}
            credentials = {"file": path.as_posix(), **beside}
            said += f" It holds no secret. The secret is in {secret}: keep that out of git."
        _write(self._config, json.dumps({"credentials": credentials, **options}, indent=2, ensure_ascii=False) + "\n")
        return said


def _own_login(ids: str, of_file: str) -> dict[str, str]:
    """Keep a google-ads.yaml's manager from becoming the login of accounts that are reached directly."""
    if "," in ids:
        raise ConfigError(
            f"The credentials' file logs in through {of_file}, but these accounts are reached directly. "
            "Name a new file with --secret-file."
        )
    return {} if ids == "all" else {"login_customer_id": ids}


def _whole(path: str | Path) -> Path:
    return Path(os.path.abspath(located(path, Path())))


def _check(typed: Path, flag: str, may_replace: bool) -> None:
    path = _whole(typed)
    # A secret is sometimes given in place of its file's name.
    if re.search(r'[{"\n]', str(typed)):
        raise ConfigError(f"{flag} takes the name of a file to write, not a file's text.")
    name = typed if is_file_name(str(typed)) else "That file"
    is_special = os.path.exists(path) and not os.path.isfile(path)
    if is_special or not os.path.isdir(path.parent) or not os.access(path.parent, os.W_OK):
        raise ConfigError(f"{name} cannot be written. Give {flag} a file in a folder that you may write to.")
    if os.path.lexists(path) and not may_replace:
        raise ConfigError(f"{typed} exists. Add --force to replace it, or name another file with {flag}.")


def _write(path: Path, text: str) -> None:
    # A temporary file is readable only by its owner from the start, and does not inherit the old file's permissions.
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, delete=False) as file:
                file.write(text)
            os.replace(file.name, path)
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None
