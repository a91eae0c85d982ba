"""Get the credentials for a new config: from a file, an old config, the machine, or Google's consent page."""

from pathlib import Path

from source_google_ads.commands.init.answers import Answers, Dialogue
from source_google_ads.commands.init.consent import OAuthClient, ask_for_consent, client_in
from source_google_ads.commands.init.conversion import Conversion
from source_google_ads.commands.init.ignoring import keep_private
from source_google_ads.common.problems import ConfigError
from source_google_ads.config.credentials import APPLICATION_DEFAULT
from source_google_ads.config.credentials_file import CredentialsFile, SignIn, path_from

_FILE_QUESTION = "The file of a service account's key, of gcloud's login, of an OAuth client, or a google-ads.yaml"
_CANNOT_IMPERSONATE = "--impersonated-email is for a service account, and these credentials are a user's own."


def sign_in(answers: Answers, user: Dialogue, old: Conversion) -> SignIn:
    """Get the credentials, through the consent page if need be, and check that the other flags suit them."""
    source = _credentials_or_client(answers, user, old)
    if isinstance(source, OAuthClient):
        if answers.impersonated_email:
            raise ConfigError(_CANNOT_IMPERSONATE)
        return SignIn(ask_for_consent(source, opens_browser=not answers.no_browser, port=answers.port))

    auth_type = source.credentials.get("auth_type")
    if answers.impersonated_email and auth_type in ("refresh_token", "access_token"):
        raise ConfigError(_CANNOT_IMPERSONATE)
    if answers.secret_file and auth_type not in ("service_account", "refresh_token"):
        raise ConfigError(
            "--secret-file takes a key or a refresh token, and these credentials are neither. Leave it out."
        )
    if answers.impersonated_email:
        source.credentials["impersonated_email"] = answers.impersonated_email
    return source


def _credentials_or_client(answers: Answers, user: Dialogue, old: Conversion) -> SignIn | OAuthClient:
    """Get credentials, or an OAuth client to ask for them with: from a flag, the old config, or else the user."""
    given_flags = [flag for flag in (answers.key_file, answers.client_id, answers.application_default) if flag]
    if len(given_flags) > 1:
        raise ConfigError("Give only one of --key-file, --client-id and --application-default.")
    if answers.old_config and old.sign_in:
        _keep_private([path_from(answers.old_config, Path())], user)
    if answers.application_default:
        return SignIn({"auth_type": APPLICATION_DEFAULT})
    if answers.client_id:
        secret = user.ask("The client's secret", "--client-secret", str, given=answers.client_secret, default=None)
        return OAuthClient(answers.client_id.strip(), secret)
    if old.sign_in and not answers.key_file:
        return old.sign_in
    if answers.old_config and not answers.key_file:
        user.say("The old config's secrets are missing or hidden, as in an export from Airbyte. Give new credentials.")

    def read_file(path: str) -> SignIn | OAuthClient:
        file = CredentialsFile(path, Path())
        source = client_in(file.content, answers.port) or file.sign_in()
        _keep_private(file.paths(), user)
        return source

    return user.ask(_FILE_QUESTION, "--key-file", read_file, given=answers.key_file, default=None)


def _keep_private(paths: list[Path], user: Dialogue) -> None:
    for path in paths:
        for note in keep_private(path):
            user.say(f"Note: {note}")
