"""What signing in to Google takes, and where it is sent. Only the environment can change where, for the sandbox."""

import os

SCOPE = "https://www.googleapis.com/auth/adwords"
# Without these options gcloud signs in through its own client and project, and with no scope for Google Ads.
GCLOUD_LOGIN = (
    "gcloud auth application-default login --client-id-file=client_secret.json "
    f"--scopes={SCOPE},https://www.googleapis.com/auth/cloud-platform"
)
# What a user's login consists of.
LOGIN_KEYS = ("client_id", "client_secret", "refresh_token")


def token_url() -> str:
    return os.environ.get("GOOGLE_OAUTH_TOKEN_URL") or "https://oauth2.googleapis.com/token"


def consent_url() -> str:
    return os.environ.get("GOOGLE_OAUTH_AUTH_URL") or "https://accounts.google.com/o/oauth2/v2/auth"
