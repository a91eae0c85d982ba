"""Write a new config and its secret, readable by their owner alone."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from source_google_ads.commands.init.answers import Answers
from source_google_ads.commands.init.ignoring import keep_default_warehouse_private, keep_private
from source_google_ads.common.problems import ConfigError
from source_google_ads.config.credentials import APPLICATION_DEFAULT, is_file_name
from source_google_ads.config.credentials_file import CredentialsFile, SignIn, file_text, path_from
from source_google_ads.config.variables import with_variables


class OutputFiles:
    """The config that `init` will write, and the secret's file if there is one. Making this checks that it may."""

    def __init__(self, config_path: Path, answers: Answers) -> None:
        # Messages show the names as they were typed.
        self._config_name = config_path
        self._secret_name = answers.secret_file
        self._config_path = _absolute(config_path)
        self._secret_path = _absolute(answers.secret_file) if answers.secret_file else None
        key_path = _absolute(answers.key_file) if answers.key_file else None
        # If --secret-file is the key file, the credentials are apart already, and the config only has to name them.
        self._reuses_key_file = key_path is not None and key_path == self._secret_path

        if self._config_path in (self._secret_path, key_path):
            raise ConfigError("The config would replace the credentials' file. Name another file with --config.")
        _check_writable(config_path, "--config", may_replace=answers.force)
        if key_path and self._reuses_key_file:
            _check_holds_credentials(key_path)
        elif answers.secret_file:
            _check_writable(Path(answers.secret_file), "--secret-file", may_replace=answers.force)

    def write(self, signed_in: SignIn, options: dict[str, Any]) -> str:
        """Write the files, and return a message that says so."""
        credentials = signed_in.credentials
        message = f"Wrote {self._config_name}, which only you can read."
        if self._secret_path:
            if not self._reuses_key_file:
                filled, _ = with_variables(credentials)
                _write_privately(self._secret_path, file_text(filled))
            elif signed_in.login_customer_id and "login_customer_id" not in options:
                options = options | _direct_login(options["customer_id"], signed_in.login_customer_id)
            credentials = self._reference_to(self._secret_path, credentials)
            message += f" It holds no secret. The secret is in {self._secret_name}: keep that out of git."
        config = {"credentials": credentials, **options}
        _write_privately(self._config_path, json.dumps(config, indent=2, ensure_ascii=False) + "\n")
        return message

    def keep_out_of_git_and_images(self, signed_in: SignIn) -> list[str]:
        """Have the written file that holds the secret ignored, and the warehouse. Return notes that say so."""
        notes = []
        if self._secret_path:
            if not self._reuses_key_file:
                notes += keep_private(self._secret_path)
        elif signed_in.credentials.get("auth_type") != APPLICATION_DEFAULT:
            notes += keep_private(self._config_path)
        return [*notes, *keep_default_warehouse_private()]

    def _reference_to(self, secret_path: Path, credentials: dict[str, Any]) -> dict[str, Any]:
        """Give the `credentials` option that names the secret's file, from the config's folder if it is in there."""
        folder = self._config_path.parent
        if secret_path.is_relative_to(folder):
            secret_path = secret_path.relative_to(folder)
        reference = {"file": secret_path.as_posix()}
        if "impersonated_email" in credentials:
            reference["impersonated_email"] = credentials["impersonated_email"]
        return reference


def _direct_login(customer_ids: str, login_in_file: str) -> dict[str, str]:
    """Give the option that keeps a google-ads.yaml's manager from being the login of an account reached directly."""
    if "," in customer_ids:
        raise ConfigError(
            f"The credentials' file logs in through {login_in_file}, but these accounts are reached directly. "
            "Name a new file with --secret-file."
        )
    return {} if customer_ids == "all" else {"login_customer_id": customer_ids}


def _absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path_from(path, Path())))


def _check_holds_credentials(path: Path) -> None:
    """Refuse a file that a config could not sign in with, such as an OAuth client's."""
    try:
        CredentialsFile(path, Path()).sign_in()
    except ValueError as error:
        raise ConfigError(f"--secret-file: name a new file, since {error}") from None


def _check_writable(typed: Path, flag: str, may_replace: bool) -> None:
    """Refuse a flag's value unless it names a plain file that may be written."""
    path = _absolute(typed)
    # A secret is sometimes given in place of its file's name.
    if re.search(r'[{"\n]', str(typed)):
        raise ConfigError(f"{flag} takes the name of a file to write, not a file's text.")
    name = typed if is_file_name(str(typed)) else "That file"
    is_special = os.path.exists(path) and not os.path.isfile(path)
    if is_special or not os.path.isdir(path.parent) or not os.access(path.parent, os.W_OK):
        raise ConfigError(f"{name} cannot be written. Give {flag} a file in a folder that you may write to.")
    if os.path.lexists(path) and not may_replace:
        raise ConfigError(f"{typed} exists. Add --force to replace it, or name another file with {flag}.")


def _write_privately(path: Path, text: str) -> None:
    """Replace a file in one step with one that only its owner can read."""
    # A temporary file is readable only by its owner from the start, and does not inherit the old file's permissions.
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, delete=False) as file:
                file.write(text)
            os.replace(file.name, path)
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None
