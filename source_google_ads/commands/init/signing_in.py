"""Get the credentials for a new config: from a file, an old config, the machine, or Google's consent page."""

from functools import partial
from pathlib import Path

from source_google_ads.commands.init.answers import Answers, Dialogue
from source_google_ads.commands.init.consent import OAuthClient, ask_for_consent, client_in
from source_google_ads.commands.init.conversion import Conversion
from source_google_ads.common.problems import ConfigError
from source_google_ads.config.credentials import APPLICATION_DEFAULT
from source_google_ads.config.credentials_file import CredentialsFile, SignIn

_FILE_QUESTION = "The file of a service account's key, of gcloud's login, of an OAuth client, or a google-ads.yaml"


def sign_in(answers: Answers, user: Dialogue, old: Conversion) -> SignIn:
    found = _found(answers, user, old)
    is_user = isinstance(found, OAuthClient) or found.credentials.get("auth_type") in ("refresh_token", "access_token")
    if answers.impersonated_email and is_user:
        raise ConfigError("--impersonated-email is for a service account, and these credentials are a user's own.")
    if isinstance(found, OAuthClient):
        return SignIn(ask_for_consent(found, not answers.no_browser, answers.port))
    if answers.secret_file and found.credentials.get("auth_type") not in ("service_account", "refresh_token"):
        raise ConfigError(
            "--secret-file takes a key or a refresh token, and these credentials are neither. Leave it out."
        )
    if answers.impersonated_email:
        found.credentials["impersonated_email"] = answers.impersonated_email
    return found


def _found(answers: Answers, user: Dialogue, old: Conversion) -> SignIn | OAuthClient:
    if sum(map(bool, (answers.key_file, answers.client_id, answers.application_default))) > 1:
        raise ConfigError("Give only one of --key-file, --client-id and --application-default.")
    if answers.application_default:
        return SignIn({"auth_type": APPLICATION_DEFAULT})
    if answers.client_id:
        secret = user.ask("The client's secret", "--client-secret", str, answers.client_secret, None)
        return OAuthClient(answers.client_id.strip(), secret)
    if old.sign_in and not answers.key_file:
        return old.sign_in
    if answers.old_config and not answers.key_file:
        user.say("The old config's secrets are missing or hidden, as in an export from Airbyte. Give new credentials.")
    return user.ask(_FILE_QUESTION, "--key-file", partial(_in_file, port=answers.port), answers.key_file, None)


def _in_file(path: str, port: int) -> SignIn | OAuthClient:
    file = CredentialsFile(path, Path())
    return client_in(file.content, port) or file.sign_in()
